select
    id as deal_id,
    value as stage_id,
    changed_at,
    source_type
from {{ source('hubspot', 'deals__history') }}
where property = 'dealstage'
