# Parameters whose rules are awkward to state in a CRD. An instance and the CRD both take and keep the values under good,
# and both refuse those under bad. The end-to-end tests put the same values to a real API server.
- {parameter: {name: text, type: string}, good: ["", a], bad: [[a]]}
- {parameter: {name: flag, type: bool}, good: [false], bad: [maybe]}
- {parameter: {name: count, type: number, schema: {type: integer, minimum: 1}}, good: [1], bad: [0, 1.5]}
- {parameter: {name: untyped}, good: [1, a, [1, null], {a: {b: null}}]}
- {parameter: {name: list, type: array}, good: [[], [1, a, null, {a: [{b: 1}]}]], bad: [{a: 1}]}
- {parameter: {name: object, type: object}, good: [{}, {a: {b: [1]}, c: null}], bad: [[1]]}
- {parameter: {name: convertedEnum, type: number, enum: ["1", 2.5]}, good: [1, 2.5], bad: [3]}
- {parameter: {name: textEnum, type: string, enum: [1, true, "<&>"]}, good: ["1", "true", "<&>"], bad: ["2"]}
- {parameter: {name: untypedEnum, enum: [3, "4", "true", a, [1]]}, good: [3, "3", 4, "4", true, a, [1], "[1]"], bad: [5, b]}
- {parameter: {name: objectEnum, type: object, enum: ["a: 1"]}, good: [{a: 1}], bad: [{a: 2}]}
- {parameter: {name: twoEnums, enum: [a], schema: {type: string, enum: [a, b]}}, good: [a], bad: [b]}
- {parameter: {name: numberPattern, type: number, pattern: "^1"}, good: [10]}
- {parameter: {name: untypedPattern, pattern: "^1"}, good: [10, "1a", [1]], bad: [a]}
- {parameter: {name: itemPattern, type: array, pattern: "^(a|1)"}, good: [[ab, 1]], bad: [[b]]}
- {parameter: {name: twoPatterns, pattern: "(?i)^a", schema: {type: string, pattern: z$}}, good: [Az], bad: [a, z]}
- {parameter: {name: openQuote, type: string, pattern: '\Q(x'}, good: [(x], bad: [x]}
- parameter: {name: fractions, schema: {type: number, minimum: -0.5, exclusiveMinimum: true, maximum: 1.5, exclusiveMaximum: true, multipleOf: 0.5}}
  good: [0, 0.5, 1]
  bad: [-1, 2]
- {parameter: {name: huge, schema: {type: number, format: double, minimum: -1.0e+30, maximum: 1.0e+30, exclusiveMaximum: true}}, good: [1, -1, 0.5]}
- {parameter: {name: notBelow, schema: {type: number, not: {minimum: 0.5}}}, good: [0]}
- {parameter: {name: port, schema: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}, pattern: "^[0-9h]"}, good: [80, http], bad: [true, ftp]}
- {parameter: {name: date, schema: {type: string, format: date, nullable: true, example: "2030-01-01"}}, good: ["2030-01-02"], bad: [today]}
- parameter: {name: closed, schema: {type: object, required: [host], properties: {host: {type: string}, extra: {x-kubernetes-preserve-unknown-fields: true}}}}
  good: [{host: a, extra: null}, {host: a, extra: {b: 1}}]
  bad: [{}, {host: a, prot: 1}]
- parameter: {name: open, schema: {type: object, additionalProperties: true, properties: {host: {type: string}}}}
  good: [{host: a, more: {b: 1}}]
  bad: [{host: [a]}]
- {parameter: {name: empty, schema: {type: object, additionalProperties: false}}, good: [{}], bad: [{a: 1}]}
- {parameter: {name: labels, schema: {type: object, additionalProperties: {type: string, maxLength: 2}}}, good: [{a: b, host: c}], bad: [{a: long}]}
- {parameter: {name: anyValues, schema: {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}}, good: [{a: null, b: {c: 1}}]}
- parameter:
    name: either
    schema: {type: object, properties: {a: {type: object, properties: {x: {type: string}}}, b: {type: string}}, oneOf: [{required: [a], properties: {a: {properties: {x: {minLength: 1}}}}}, {required: [b]}]}
  good: [{a: {x: z}}, {b: z}]
  bad: [{}]
- {parameter: {name: set, schema: {type: array, x-kubernetes-list-type: set, items: {type: string}}}, good: [[a, b]], bad: [[a, a]]}
- parameter:
    name: keyed
    schema: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: {x-kubernetes-preserve-unknown-fields: true}}}}
  good: [[{id: 1}, {id: b}]]
  bad: [[{id: 1}, {id: 1}]]
- {parameter: {name: metadata, type: object}, good: [{name: 1, other: 2}]}
- {parameter: {name: "odd name.x/1", type: string}, good: [a]}
