package faults

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	group  = "templates.v2.stakater.com"
	prefix = group + "/"
)

// widgets is a kind that the API server must learn again after each restart.
const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch, create, patch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets}
roleRef: {kind: ClusterRole, name: widgets}
subjects: [{kind: User, name: "` + controlplane.OperatorUser + `"}]
`

// relayChart renders the objects that its values hold.
const relayChart = "{{ range .Values.objects }}\n---\n{{ toYaml . }}\n{{ end }}"

type tree = map[string]any

// shape is how the tests use a kind: each object has one map of strings, its content, and a fixed rest.
type shape struct {
	apiVersion string
	content    []string
	rest       string
}

var shapes = map[string]shape{
	"ConfigMap":      {"v1", []string{"data"}, ""},
	"Secret":         {"v1", []string{"data"}, ""},
	"ServiceAccount": {"v1", []string{"metadata", "labels"}, ""},
	"Service":        {"v1", []string{"spec", "selector"}, `, "spec": {"clusterIP": "None"}`},
	"Widget":         {"example.com/v1", []string{"spec"}, ""},
	"Deployment": {"apps/v1", []string{"spec", "template", "metadata", "annotations"}, `, "spec": {"selector": {"matchLabels": {"app": "a"}},
		"template": {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}}`},
}

// id names an object. Its kind may be followed by a group that serves it at v1, as in "WebApp.example.com".
type id struct{ kind, namespace, name string }

func (i id) String() string { return i.kind + " " + i.namespace + "/" + i.name }

func (i id) compare(other id) int {
	return cmp.Or(cmp.Compare(i.name, other.name), cmp.Compare(i.namespace, other.namespace))
}

func (i id) stub() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(group + "/v2alpha1")
	if s, ok := shapes[i.kind]; ok {
		u.SetAPIVersion(s.apiVersion)
	} else if i.kind == "Namespace" {
		u.SetAPIVersion("v1")
	}
	u.SetKind(i.kind)
	if kind, ok := strings.CutPrefix(i.kind, v1alpha1Kind); ok {
		u.SetAPIVersion(v1alpha1Prefix + "v1alpha1")
		u.SetKind(kind)
	}
	if kind, apiGroup, ok := strings.Cut(i.kind, "."); ok {
		u.SetAPIVersion(apiGroup + "/v1")
		u.SetKind(kind)
	}
	u.SetNamespace(i.namespace)
	u.SetName(i.name)
	return u
}

// manifest returns the object as JSON.
func (i id) manifest(content map[string]string) string {
	s, u := shapes[i.kind], &unstructured.Unstructured{}
	if i.kind == "Secret" {
		s.content = []string{"stringData"}
	}
	err := u.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"namespace": %q, "name": %q}%s}`,
		s.apiVersion, i.kind, i.namespace, i.name, s.rest))
	if err == nil {
		err = unstructured.SetNestedStringMap(u.Object, content, s.content...)
	}
	if err != nil {
		panic(err)
	}
	return string(object.Encode(u.Object))
}

func (i id) withSpec(spec tree) string {
	u := i.stub()
	u.Object["spec"] = spec
	return string(object.Encode(u.Object))
}

// contentOf reads back what manifest wrote.
func contentOf(u *unstructured.Unstructured) map[string]string {
	content, _, _ := unstructured.NestedStringMap(u.Object, shapes[u.GetKind()].content...)
	maps.DeleteFunc(content, func(key, _ string) bool {
		return strings.HasPrefix(key, prefix) || strings.HasPrefix(key, v1alpha1Prefix)
	})
	if u.GetKind() == "Secret" {
		for key, value := range content {
			plain, _ := base64.StdEncoding.DecodeString(value) // The server accepts nothing else.
			content[key] = string(plain)
		}
	}
	return content
}

// part is one object of each instance.
type part struct {
	kind, text string
	// extra adds a key, and inHome puts the object in the Template's namespace.
	extra, inHome bool
}

// anyPassword stands for a generated value in an expectation.
const anyPassword = "{{ $password }}"

// templateModel is a Template, as the test sees it.
type templateModel struct {
	id
	// engine is "go", or a version of Helm.
	engine, mode     string
	staged, password bool
	parts            map[string]part
	// forSets lets only a set instantiate it, and adds the namespace's label "edits" to the colour.
	forSets bool
	// kind, if set, is the kind that it publishes.
	kind *kindModel
	// version is empty for a Template without a history.
	version string
	// flaw, if set, keeps every instance from becoming ready.
	flaw string
}

const (
	failingRender = "fails to render"
	takenName     = "renders the name of a bystander"
	refusedDrop   = "drops the password, and adds an object that the server refuses"
	blockedDrop   = "drops the password, which the prune limit blocks"
)

// flaws is what a random edit picks from. blockedDrop is left out: once drift has taken the Secret, it blocks nothing.
var flaws = []string{"", "", "", "", "", "", "", failingRender, takenName, refusedDrop}

// refusedObject has a key that no ConfigMap may have.
func refusedObject(namespace, name string) string {
	return id{"ConfigMap", namespace, name + "-refused"}.manifest(map[string]string{"not a key!": "x"})
}

// objects is what an instance should have. Called with template actions for arguments, it gives the template.
func (b *templateModel) objects(namespace, name, colour string) map[id]map[string]string {
	all := map[id]map[string]string{}
	for slot, p := range b.parts {
		at := id{p.kind, namespace, name + "-" + slot}
		if p.inHome {
			at.namespace = b.namespace
		}
		all[at] = map[string]string{"text": p.text, "colour": colour}
		if p.extra {
			all[at]["extra"] = "yes"
		}
	}
	if b.password {
		all[id{"Secret", namespace, name + "-login"}] = map[string]string{"text": anyPassword}
	}
	return all
}

func (b *templateModel) manifest() string {
	const namespace = "{{ .instance.namespace }}"
	if b.password && (b.flaw == refusedDrop || b.flaw == blockedDrop) {
		dropped := *b
		dropped.password = false
		return dropped.manifest()
	}
	name, colour, instantiableBy := "{{ .instance.name }}", "{{ .parameters.colour }}", "Anyone"
	if b.forSets {
		colour, instantiableBy = colour+"-{{ .namespace.labels.edits }}", "Sets"
	} else if b.kind != nil {
		// Objects are named after their instance, as in the other scenarios.
		name, colour, instantiableBy = "webapp-"+name, b.kind.colour(), b.kind.instantiableBy
	}
	var objects []string
	for at, content := range b.objects(namespace, name, colour) {
		objects = append(objects, at.manifest(content))
	}
	slices.Sort(objects)
	opening := ""
	switch {
	case b.password && b.engine == "go":
		opening = "{{ $password := randAlphaNum 20 }}"
	case b.password:
		// A chart's objects are all on one line, so the text cannot tell which of them the value is for.
		opening = `{{ $password := remember "login" (randAlphaNum 20) }}`
	}
	switch b.flaw {
	case failingRender:
		opening += `{{ fail "on purpose" }}`
	case takenName:
		objects = append(objects, id{"ConfigMap", namespace, "bystander"}.manifest(map[string]string{"text": "taken"}))
	case refusedDrop:
		objects = append(objects, refusedObject(namespace, name))
	}
	spec := b.settings()
	spec["instantiableBy"] = instantiableBy
	if b.engine == "go" {
		spec["gotemplate"] = opening + "\n---\n" + strings.Join(objects, "\n---\n")
	} else {
		spec["helm"] = helmSpec(b.engine, "relay", opening+"\nobjects: ["+strings.Join(objects, ", ")+"]")
	}
	return b.withSpec(spec)
}

// settings returns the part of the spec that renders nothing.
func (b *templateModel) settings() tree {
	spec := tree{
		"sync": tree{"mode": b.mode}, "parameters": []tree{{"name": "colour", "value": "plain"}},
		"targetNamespaces": tree{"explicit": tree{"allow": tree{"literal": []string{"*"}}}},
	}
	if b.flaw == blockedDrop {
		spec["prune"] = tree{"maxPercent": 1}
	}
	if b.version != "" {
		spec["version"], spec["revisionHistoryLimit"] = b.version, 100
	}
	if b.staged {
		spec["rollout"] = tree{"maxUnavailable": 2}
	}
	if b.kind != nil {
		maps.Copy(spec, b.kind.spec())
	}
	return spec
}

func helmSpec(sdk, chart, valuesTemplate string) tree {
	return tree{
		"version": sdk, "valuesTemplate": valuesTemplate,
		"chart": tree{"repository": tree{"url": repository.URL(), "name": chart, "version": "1.0.0"}},
	}
}

// instanceModel is an instance, as the test sees it.
type instanceModel struct {
	// colour is its parameter. Without one, it reads the ConfigMap "source" beside its Template.
	colour    string
	suspended bool
	// pin is the version that it names, if any.
	pin string
}

func (m instanceModel) manifest(at, template id) string {
	colour := tree{"name": "colour", "value": m.colour}
	if m.colour == "" {
		colour = tree{"name": "colour", "defaultValue": "never", "valueFrom": tree{
			"configMapKeyRef": tree{"namespace": template.namespace, "name": "source", "key": "colour"},
		}}
	}
	return at.withSpec(tree{
		"templateRef": tree{"namespace": template.namespace, "name": template.name, "version": m.pin},
		"parameters":  []tree{colour}, "suspend": m.suspended,
	})
}
