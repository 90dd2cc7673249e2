with

-- An import or a workflow may set a deal to the stage that it has, which is no move.
moves as (
    select deal_id, stage_id, changed_at
    from {{ ref('stg_deal_stage_changes') }}
    qualify stage_id is distinct from lag(stage_id) over (partition by deal_id order by changed_at)
),

visits as (
    select
        deal_id,
        stage_id,
        changed_at as entered_at,
        lead(changed_at) over (partition by deal_id order by changed_at) as left_at,
        row_number() over (partition by deal_id, stage_id order by changed_at) > 1 as is_reentry
    from moves
)

select
    visits.deal_id,
    visits.entered_at,
    visits.left_at,
    -- Null while the deal is in the stage: counting up to now would rewrite the row on every run.
    epoch_ms(visits.left_at) - epoch_ms(visits.entered_at) as duration_ms,
    coalesce(stages.pipeline_id, deals.pipeline_id) as pipeline_id,
    stages.pipeline_label as pipeline,
    visits.stage_id,
    stages.stage_label as stage,
    stages.stage_order,
    visits.is_reentry
from visits
inner join {{ ref('stg_deals') }} as deals on deals.id = visits.deal_id
-- By stage alone, since a deal may have changed pipelines. Where two share a stage's id, its own is taken.
left join {{ ref('stg_deal_pipelines') }} as stages on stages.stage_id = visits.stage_id
where visits.stage_id is not null and not deals.archived
qualify row_number() over (
    partition by visits.deal_id, visits.entered_at
    order by stages.pipeline_id = deals.pipeline_id desc, stages.pipeline_id
) = 1
