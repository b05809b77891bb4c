# For teams with a work pool of their own: set the pool and the two paths, then run `prefect deploy --all`.
# The workers need tidemend installed, and the catalog and the store on their filesystem.
name: tidemend
pull: []

definitions:
  pool: &pool
    name: tidemend
  paths: &paths
    catalog: /srv/tidemend/data_catalog.yaml
    store: /srv/tidemend/store

deployments:
  - name: nightly
    entrypoint: tidemend.flows.pipeline.pipeline
    parameters: *paths
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    work_pool: *pool
  - name: backfill
    entrypoint: tidemend.flows.pipeline.pipeline
    parameters: {<<: *paths, retrain: true}
    work_pool: *pool
  - name: on-demand
    entrypoint: tidemend.flows.pipeline.pipeline
    parameters: *paths
    work_pool: *pool
  - name: evaluation
    entrypoint: tidemend.flows.evaluation.evaluation
    parameters: *paths
    work_pool: *pool
