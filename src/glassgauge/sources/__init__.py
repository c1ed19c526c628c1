"""Where states come from. Instruments ask a `Source`, and see weights only to use a formula.

| module          | source                                   | rerun | twin | dynamics | formulas  |
| --------------- | ---------------------------------------- | ----- | ---- | -------- | --------- |
| `cells`         | our own networks                         | yes   | yes  | yes      | if linear |
| `live.module`   | a torch module, through hooks            | yes   | yes  | no       | no        |
| `live.keras`    | a Keras model                            | yes   | yes  | no       | no        |
| `live.step`     | a step function, in NumPy, torch or JAX  | yes   | no   | yes      | no        |
| `live.function` | a function from inputs to states         | yes   | no   | no       | no        |
| `language`      | a causal model of `transformers`         | yes   | yes  | no       | no        |
| `arrays`        | recorded states, of a network or a brain | no    | no   | no       | no        |

`units` narrows any of them to some of its units.
"""
