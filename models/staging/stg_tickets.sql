select
    id,
    subject,
    hs_pipeline as pipeline_id,
    hs_pipeline_stage as stage_id,
    hs_ticket_priority as priority,
    hs_ticket_category as category,
    closed_date as closed_at,
    hubspot_owner_id as owner_id,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'tickets') }}
