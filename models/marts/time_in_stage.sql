{% set ms_per_day = 24 * 60 * 60 * 1000 -%}

-- A deal's visits to a stage are added up first, so that one that came back weighs no more than any other.
with stays as (
    select
        coalesce(pipeline_id, 'none') as pipeline_id,
        stage_id,
        pipeline,
        stage,
        stage_order,
        deal_id,
        bool_or(is_reentry) as has_reentered,
        bool_or(left_at is null) as is_there,
        sum(duration_ms) as duration_ms
    from {{ ref('deal_stage_visits') }}
    group by all
)

select
    pipeline_id,
    stage_id,
    pipeline,
    stage,
    stage_order,
    count(*) as deals,
    count(*) filter (where is_there) as current_deals,
    count(*) filter (where has_reentered) as reentered_deals,
    (avg(duration_ms) filter (where not is_there) / {{ ms_per_day }})::decimal(9, 2) as average_days,
    (median(duration_ms) filter (where not is_there) / {{ ms_per_day }})::decimal(9, 2) as median_days
from stays
group by all
