about: The policy is stored with its defaults filled in, and still decides after a restart.
policy: {lean_protocol: 0}
hypotheses: [H1]
turns:
  - case: {policy: {lean_protocol: 0, lean_checkpoint_steps: 4, credit: 12, max_reward: 4, max_turns: 24, max_cost_usd: 2}}
  - {expect: H1 full_turn, answer: {query: pool}}
  - do: restart
  - {expect: H1 full_turn, answer: {query: waits}}
  - {expect: H1 full_turn}
