select distinct
    from_id as deal_id,
    to_id as line_item_id
from {{ source('hubspot', 'deals__line_items') }}
