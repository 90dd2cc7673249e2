models:
  - name: stg_deal_companies
    description: One row per deal and company that are linked.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [deal_id, company_id]

unit_tests:
  - name: a_company_is_listed_once_whatever_its_types
    model: stg_deal_companies
    given:
      - input: source('hubspot', 'deals__companies')
        format: csv
        rows: |
          from_id,to_id,category,type_id
          1,10,HUBSPOT_DEFINED,341
          1,10,HUBSPOT_DEFINED,5
          1,20,USER_DEFINED,5
    expect:
      format: csv
      rows: |
        deal_id,company_id,is_primary
        1,10,true
        1,20,false
