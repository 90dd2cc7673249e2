models:
  - name: stg_tickets
    description: One row per ticket.
    columns:
      - name: id
        data_tests: [not_null, unique]
