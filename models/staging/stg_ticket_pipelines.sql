select
    pipeline_id,
    stage_id,
    pipeline_label,
    stage_label,
    pipeline_order,
    stage_order,
    is_closed,
    ticket_state,
    archived
from {{ source('hubspot', 'ticket_pipelines') }}
