models:
  - name: deal_stage_visits
    description: One row per stay of a deal in a stage. A deal that comes back to a stage has another.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [deal_id, entered_at]
    columns:
      - name: stage_id
        data_tests: [not_null]
      - name: left_at
        description: Null for the stage that the deal is in, as is duration_ms.

unit_tests:
  - name: coming_back_is_a_new_visit_and_staying_is_not
    model: deal_stage_visits
    given:
      - input: ref('stg_deal_stage_changes')
        format: csv
        rows: |
          deal_id,stage_id,changed_at
          1,demo,2026-01-01
          1,demo,2026-01-02
          1,contract,2026-01-04
          1,demo,2026-01-05
      - input: ref('stg_deals')
        rows: [{ id: '1', pipeline_id: sales, archived: false }]
      - input: ref('stg_deal_pipelines')
        format: csv
        rows: |
          pipeline_id,stage_id
          renewals,demo
          sales,demo
    expect:
      format: csv
      rows: |
        pipeline_id,stage_id,entered_at,left_at,is_reentry
        sales,demo,2026-01-01,2026-01-04,false
        sales,contract,2026-01-04,2026-01-05,false
        sales,demo,2026-01-05,,true
