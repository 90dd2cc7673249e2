models:
  - name: stg_ticket_companies
    description: One row per ticket and company that are linked.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [ticket_id, company_id]
