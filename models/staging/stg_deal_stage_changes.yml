models:
  - name: stg_deal_stage_changes
    description: One row for each time that a deal's stage was set, even to the stage it had.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [deal_id, changed_at]
