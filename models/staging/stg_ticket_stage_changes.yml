models:
  - name: stg_ticket_stage_changes
    description: One row for each time that a ticket's stage was set, even to the stage it had.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [ticket_id, changed_at]
