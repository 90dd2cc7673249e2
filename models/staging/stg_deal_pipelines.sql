select
    pipeline_id,
    stage_id,
    pipeline_label,
    stage_label,
    pipeline_order,
    stage_order,
    is_closed,
    probability::decimal(5, 4) as probability,
    archived
from {{ source('hubspot', 'deal_pipelines') }}
