select
    id as ticket_id,
    value as stage_id,
    changed_at,
    source_type
from {{ source('hubspot', 'tickets__history') }}
where property = 'hs_pipeline_stage'
