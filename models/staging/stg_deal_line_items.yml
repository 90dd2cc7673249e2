models:
  - name: stg_deal_line_items
    description: One row per deal and line item that are linked.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [deal_id, line_item_id]
