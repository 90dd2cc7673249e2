with

-- One company for each deal, so that no sum counts a deal twice.
main_companies as (
    select deal_id, company_id
    from {{ ref('stg_deal_companies') }}
    qualify row_number() over (partition by deal_id order by is_primary desc, company_id::bigint) = 1
),

live_deals as (
    select * replace (
        -- A deal that names no currency is in the account's.
        case when currency is null then amount else home_amount end as home_amount
    )
    from {{ ref('stg_deals') }}
    where not archived
)

-- Left joins, so that a deal with no company, no owner or an unknown stage still counts.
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
    (deals.home_amount * stages.probability)::decimal(38, 4) as weighted_amount,
    -- HubSpot marks a won stage as closed with a probability of 1. Where the stage is gone, the deal's flags say.
    case
        when coalesce(stages.is_closed and stages.probability = 1, deals.is_won) then 'won'
        when coalesce(stages.is_closed, deals.is_closed) then 'lost'
        else 'open'
    end as status,
    main_companies.company_id,
    companies.name as company,
    deals.owner_id,
    owners.full_name as owner,
    deals.close_date,
    deals.created_at,
    deals.updated_at
from live_deals as deals
left join {{ ref('stg_deal_pipelines') }} as stages using (pipeline_id, stage_id)
left join {{ ref('stg_owners') }} as owners on owners.id = deals.owner_id
left join main_companies on main_companies.deal_id = deals.id
left join {{ ref('stg_companies') }} as companies on companies.id = main_companies.company_id
