models:
  - name: stg_contacts
    description: One row per contact.
    columns:
      - name: id
        data_tests: [not_null, unique]
