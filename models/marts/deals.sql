-- Left joins, so that a deal with no owner or an unknown stage still counts.
select
    deals.id,
    deals.name,
    deals.amount,
    deals.currency,
    deals.home_amount,
    deals.pipeline_id,
    stages.pipeline_label as pipeline,
    deals.stage_id,
    stages.stage_label as stage,
    stages.stage_order,
    stages.probability,
    -- HubSpot marks a won stage as closed with a probability of 1.
    case
        when stages.is_closed and stages.probability = 1 then 'won'
        when stages.is_closed then 'lost'
        else 'open'
    end as status,
    deals.owner_id,
    owners.full_name as owner,
    deals.close_date,
    deals.created_at,
    deals.updated_at
from {{ ref('stg_deals') }} as deals
left join {{ ref('stg_deal_pipelines') }} as stages using (pipeline_id, stage_id)
left join {{ ref('stg_owners') }} as owners on owners.id = deals.owner_id
where not deals.archived
