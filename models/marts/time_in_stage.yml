models:
  - name: time_in_stage
    description: One row per stage that a deal has been in, with how long deals stay.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [pipeline_id, stage_id]
    columns:
      - name: deals
        description: Deals that have ever entered the stage.
      - name: median_days
        description: Over deals that have left the stage, with all of a deal's visits added up.
