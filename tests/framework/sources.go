package framework

import (
	"fmt"
	"strings"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// PublishEcho publishes a Template that writes each named parameter, as JSON, into a ConfigMap that
// has its instance's name. More of a definition may follow a name, as in "size, type: number".
func (ns *Namespace) PublishEcho(spec string, definitions ...string) {
	ns.T.Helper()
	ns.Publish(EchoTemplate(spec, definitions...))
}

// EchoTemplate returns the spec and the body that PublishEcho publishes.
func EchoTemplate(spec string, definitions ...string) (fullSpec, body string) {
	spec, data := spec+"parameters:\n", "data:\n"
	for _, definition := range definitions {
		name, _, _ := strings.Cut(definition, ",")
		spec += "- {name: " + definition + "}\n"
		data += "  " + name + ": {{ toJson .parameters." + name + " | quote }}\n"
	}
	return spec, Manifest("ConfigMap", "name: '{{ .instance.name }}'", data)
}

// Echoes waits until an instance of PublishEcho's Template has written this JSON for a parameter.
func (i Instance) Echoes(parameter, want string) {
	i.NS.T.Helper()
	i.NS.ConfigMap(i.Name).Await(".data."+parameter, want)
}

// Sourced returns an instance's spec.parameters. Each argument is the inside of one's flow map.
func Sourced(parameters ...string) string {
	return "parameters:\n- {" + strings.Join(parameters, "}\n- {") + "}\n"
}

// FromSecretKey returns the inside of the flow map of a parameter that reads the entry "key" of a Secret.
// More of the reference may follow the Secret's name.
func FromSecretKey(parameter, secret string) string {
	return fmt.Sprintf("name: %s, valueFrom: {secretKeyRef: {key: key, name: %s}}", parameter, secret)
}

// FromConfigMapKey is FromSecretKey for a ConfigMap.
func FromConfigMapKey(parameter, configMap string) string {
	return fmt.Sprintf("name: %s, valueFrom: {configMapKeyRef: {key: key, name: %s}}", parameter, configMap)
}

// FromObjectField returns the inside of the flow map of a parameter that reads a field of the selected objects.
func FromObjectField(parameter, kind, selection, path string) string {
	return fmt.Sprintf("name: %s, valueFrom: {objectFieldRef: {apiVersion: %s, kind: %s, jsonPath: %q, %s}}",
		parameter, APIVersions[kind], kind, path, selection)
}

// OrDefault follows FromSecretKey, FromConfigMapKey or FromObjectField, and adds a default value.
const OrDefault = ", defaultValue: fallback"

// SecretWithKey returns a Secret with one entry, named "key".
func SecretWithKey(name, value string) string {
	return Manifest("Secret", "name: "+name, "data: {key: '"+Base64(value)+"'}")
}

// OnWidgets picks the requests about this test's own kind.
func (ns *Namespace) OnWidgets(r controlplane.Request) bool {
	return r.Group == ns.Expand(WidgetGroup)
}

// AwaitOpenWatches waits until the manager holds exactly so many watches of those that pick accepts.
func (ns *Namespace) AwaitOpenWatches(want int, pick func(controlplane.Request) bool) Requests {
	ns.T.Helper()
	var open Requests
	Eventually(ns.T, func() error {
		open = AllRequests(ns.T).Where(func(r controlplane.Request) bool { return r.Verb == "watch" && r.Open && r.Code != 0 && pick(r) })
		if len(open) != want {
			return fmt.Errorf("%d watches are open, not %d: %v", len(open), want, open.Lines())
		}
		return nil
	})
	return open
}
