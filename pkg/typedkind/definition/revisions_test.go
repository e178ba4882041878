package definition

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// storing returns an Input's Stored. The spec null stands for an object without one.
func storing(t *testing.T, specs ...string) func() ([]map[string]any, error) {
	t.Helper()
	return func() (stored []map[string]any, _ error) {
		for _, spec := range specs {
			stored = append(stored, parse[map[string]any](t, spec))
		}
		return stored, nil
	}
}

// inputOf takes lists of parameters, without their brackets. An empty served means that there is no CRD.
func inputOf(t *testing.T, now, served string, kept ...string) Input {
	t.Helper()
	in := Input{Template: webApp(t, "parameters: ["+now+"]")}
	if served != "" {
		in.Served = build(t, inputOf(t, served, ""))
	}
	for _, parameters := range kept {
		in.Kept = append(in.Kept, &webApp(t, "parameters: ["+parameters+"]").Spec)
	}
	return in
}

type texts = []string

func TestRevisionsAndStoredObjects(t *testing.T) {
	const db = "{name: db, schema: {type: object, properties: {host: {type: string}}}}"
	const fullDB = "{name: db, schema: {type: object, required: [port], properties: {port: {type: integer}, user: {type: string}}}}"
	for _, c := range []struct {
		reason, now, served     string
		kept, stored, good, bad texts
	}{
		{reason: "any one name meets a requirement", now: "{name: a, aliases: [b], required: true}", good: texts{"{a: 1}", "{b: 1}"}, bad: texts{"{}", "null"}},
		{reason: "fields and aliases are joined", now: "{name: a}", kept: texts{"{name: b, aliases: [c]}", "{name: d, disableOverride: true}"},
			good: texts{"{a: 1, b: 1}", "{c: 1}"}, bad: texts{"{d: 1}"}},
		{reason: "nested fields are joined", now: db, kept: texts{fullDB}, good: texts{"{db: {host: a}}", "{db: {port: 1}}"}, bad: texts{"{db: {port: a}}", "{db: {x: 1}}"}},
		{reason: "a field is required if every revision requires it", now: "{name: a, required: true}, {name: b, required: true}",
			kept: texts{"{name: a, required: true}"}, good: texts{"{a: 1}"}, bad: texts{"{b: 1}"}},
		{reason: "a renamed field stays required", now: "{name: b, aliases: [a], required: true}", kept: texts{"{name: a, aliases: [z], required: true}"},
			good: texts{"{a: 1}", "{b: 1}", "{z: 1}"}, bad: texts{"{}"}},
		{reason: "the loosest bounds hold", now: "{name: a, schema: {type: integer, minimum: 3, maximum: 9, exclusiveMaximum: true}}",
			kept: texts{"{name: a, schema: {type: number, minimum: 1, exclusiveMinimum: true, maximum: 5}}"}, good: texts{"{a: 1.5}", "{a: 8}"}, bad: texts{"{a: 1}", "{a: 9}"}},
		{reason: "enums and patterns are joined", now: "{name: a, enum: [x]}, {name: b, pattern: ^x}", kept: texts{"{name: a, enum: [z]}, {name: b, pattern: ^z}"},
			good: texts{"{a: x, b: z}", "{a: z, b: x}"}, bad: texts{"{a: q}", "{b: q}"}},
		{reason: "an earlier type yields", now: "{name: a, type: string}", served: "{name: a, type: string}", kept: texts{"{name: a, type: bool}"},
			good: texts{"{a: x}"}, bad: texts{"{a: true}"}},
		{reason: "among earlier types the served one wins", served: "{name: a, schema: {type: array, items: {type: string}}}",
			kept: texts{"{name: a, schema: {type: array, items: {type: boolean}}}", "{name: a, schema: {type: array, items: {type: string}}}"},
			good: texts{"{a: [x]}"}, bad: texts{"{a: [true]}"}},
		{reason: "an invalid revision takes nothing", now: "{name: a, required: true}", kept: texts{"{name: b, type: number, value: x}"}, bad: texts{"{}", "{a: 1, b: 1}"}},
		{reason: "an earlier parameter does not take the reserved key", kept: texts{"{name: instance, type: string}"},
			good: texts{"{instance: {suspend: true}}"}, bad: texts{"{instance: a}"}},
		{reason: "only the fields that objects use are carried over", now: db, served: fullDB + ", {name: a, type: string, aliases: [b]}", stored: texts{"{b: x, db: {port: 1}}"},
			good: texts{"{b: x, db: {port: 1}}", "{db: {}}"}, bad: texts{"{a: x}", "{b: 1}", "{db: {user: a}}"}},
		{reason: "stored objects loosen no bound", now: "{name: a, schema: {type: integer, maximum: 3}}", served: "{name: a, type: number}",
			stored: texts{"{a: 5}"}, good: texts{"{a: 3}"}, bad: texts{"{a: 5}"}},
		{reason: "a field is required once every object has it", now: "{name: a, required: true}, {name: b, required: true}", served: "{name: a}, {name: b}",
			stored: texts{"{a: 1, b: 1}", "{a: 1}"}, good: texts{"{a: 2}"}, bad: texts{"{b: 1}"}},
		{reason: "an object that has only a dropped alias stays editable", now: "{name: a, required: true}", served: "{name: a, aliases: [b], required: true}",
			stored: texts{"{b: 1}"}, good: texts{"{b: 2}"}},
		{reason: "an object without a spec keeps spec optional", now: "{name: a, required: true}", served: "{name: a}", stored: texts{"null"}, good: texts{"null"}},
		{reason: "an untyped field gets a type once the objects have it", now: "{name: a, type: string}, {name: b, type: string}", served: "{name: a}, {name: b}",
			stored: texts{"{a: x, b: {c: 1}}"}, good: texts{"{a: x, b: {c: 1}}"}, bad: texts{"{a: 1}"}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			in := inputOf(t, c.now, c.served, c.kept...)
			in.Stored = storing(t, c.stored...)
			built := build(t, in)
			for _, spec := range c.good {
				assert.NoError(t, validate(t, built, spec), spec)
			}
			for _, spec := range c.bad {
				assert.Error(t, validate(t, built, spec), spec)
			}
		})
	}
}

func TestStoredObjectsAreReadOnlyWhenNeeded(t *testing.T) {
	const served = "{name: a, type: object}, {name: b, schema: {type: object, additionalProperties: {type: string}}}, {name: c, type: array}, " +
		"{name: d, required: true}, {name: e, aliases: [f], required: true}"
	errRead := errors.New("no answer")
	for now, wanted := range map[string]int{served: 0, served + ", {name: new}": 0, served + ", {name: new, required: true}": 1, "{name: new}": 1} {
		in, calls := inputOf(t, now, served), 0
		in.Stored = func() ([]map[string]any, error) {
			calls++
			return nil, errRead
		}
		_, err := Build(in)
		assert.Equal(t, wanted, calls, now)
		assert.Equal(t, wanted > 0, errors.Is(err, errRead), now)
	}
}

func TestAChangeOfTypeIsRefused(t *testing.T) {
	for _, c := range []struct{ served, now, message string }{
		{"{name: a, type: string}", "{name: a, type: number}", "spec.a is served as string, and would become number"},
		{"{name: b, type: bool}", "{name: b2, type: bool}, {name: a, type: string, aliases: [b]}", "spec.b is served as boolean, and would become string"},
		{"{name: a, schema: {type: array, items: {type: object, properties: {port: {type: integer}}}}}",
			"{name: a, schema: {type: array, items: {type: object, additionalProperties: {type: string}}}}", "spec.a[*].port is served as integer, and would become string"},
	} {
		_, err := Build(inputOf(t, c.now, c.served))
		require.ErrorIs(t, err, ErrTypeChanged)
		assert.EqualError(t, err, `parameter "a": `+c.message+"; a published field cannot change its type, so put the type back, or give the new type to a field with a new name")
		assert.Equal(t, "spec.parameters[a]", messages.PathOf(err))
	}
}
