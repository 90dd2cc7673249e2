models:
  - name: stg_deal_pipelines
    description: One row per stage of a deal pipeline. Removed stages are archived.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [pipeline_id, stage_id]
