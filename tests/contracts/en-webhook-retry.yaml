status: READY
goal: Failed webhook deliveries are retried three times with backoff.
acceptance_criteria:
  - id: AC-1
    text: A 5xx response is retried after 1, 5 and 25 minutes.
  - id: AC-2
    text: A 4xx response is not retried.
allowed_change_surface:
  - app/jobs/deliver_webhook_job.rb
  - spec/jobs/
invariants:
  - The payload and its signature do not change between attempts.
verification_plan:
  AC-1: bin/rspec spec/jobs -e "retries"
  AC-2: bin/rspec spec/jobs -e "gives up"
risk_class: NORMAL
residual_design_freedom: LOCAL
implementation_route: TERRA_DEEP  # implementer_deep
review_route: TERRA
routing_facts:
  stateful: true
  noisy: true
