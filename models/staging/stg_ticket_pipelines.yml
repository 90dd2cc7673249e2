models:
  - name: stg_ticket_pipelines
    description: One row per stage of a ticket pipeline. Removed stages are archived.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [pipeline_id, stage_id]
