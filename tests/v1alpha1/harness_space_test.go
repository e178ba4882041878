package v1alpha1

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	older = "templates.stakater.com/v1alpha1"
	newer = "templates.v2.stakater.com/v2alpha1"
	ready = `.status.conditions[?(@.type=="Ready")]`
)

var spaces atomic.Int64

// space is a namespace of one test's own. In any text given to the harness, $NS stands for the name of
// the test's first namespace, which is also that of its Template and its ClusterTemplateInstance.
type space struct {
	t          *testing.T
	name, home string
}

func parallel(t *testing.T) *space {
	t.Helper()
	t.Parallel()
	return alone(t)
}

func alone(t *testing.T) *space {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	s := &space{t: t, home: fmt.Sprintf("old-%03d", spaces.Add(1))}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(manager.LogTail(s.home, 10))
		}
	})
	return s.create(s.home, "")
}

func (s *space) create(name, labels string) *space {
	s.t.Helper()
	created := &space{t: s.t, name: name, home: s.home}
	created.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: {" + labels + "}}")
	return created
}

// sibling creates the namespace $NS-suffix, and member one that the test's fleet selects.
func (s *space) sibling(suffix string) *space { return s.create(s.home+"-"+suffix, "") }

func (s *space) member(suffix string, labels ...string) *space {
	return s.create(s.home+"-"+suffix, strings.Join(append(labels, "fleet: $NS"), ", "))
}

func (s *space) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.home) }

func (s *space) tryApply(manifests string) error {
	return controlplane.Apply(s.t.Context(), cluster.Client, s.name, s.expand(manifests))
}

func (s *space) apply(manifests string) {
	s.t.Helper()
	require.NoError(s.t, s.tryApply(manifests))
}

// publish applies the Template $NS, with these top-level fields.
func (s *space) publish(fields string) {
	s.t.Helper()
	s.apply(header("Template", "$NS") + fields)
}

// instantiate applies the TemplateInstance "app" of Template $NS, with more fields of its spec.
func (s *space) instantiate(spec string) thing {
	s.t.Helper()
	s.apply(header("TemplateInstance", "app") + "spec: {template: $NS, " + spec + "}")
	return s.instance("app")
}

// spread applies the ClusterTemplateInstance $NS, which selects the test's members.
func (s *space) spread(spec string) thing {
	s.t.Helper()
	s.apply(header("ClusterTemplateInstance", "$NS") + "spec: {template: $NS, selector: {matchLabels: {fleet: $NS}}, " + spec + "}")
	return s.get(older, "ClusterTemplateInstance", "$NS")
}

func header(kind, name string) string {
	return "apiVersion: " + older + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\n"
}

// configMap is a manifest in flow style, with one key.
func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {key: %q}}", name, value)
}

func secret(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %q}, stringData: {key: %q}}", name, value)
}

func clusterRole(name, note string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %q, annotations: {note: %q}}}", name, note)
}

func manifests(items ...string) string {
	return "resources:\n  manifests: [" + strings.Join(items, ", ") + "]\n"
}

// settle returns once the manager has dealt with what happened before the call. It sends changes
// through each watch and queue, elsewhere, which stand behind the earlier ones.
func (s *space) settle() {
	s.t.Helper()
	barrier := alone(s.t)
	member := barrier.member("a")
	barrier.publish(manifests(configMap("barrier", "first")))
	barrier.instantiate("sync: true")
	fleet := barrier.spread("sync: true")
	fleet.await(ready+".status", "True")
	barrier.publish(manifests(configMap("barrier", "second")))
	for _, object := range []thing{barrier.configMap("barrier"), member.configMap("barrier")} {
		object.await(".data.key", "second")
		object.patch("data: {key: drifted}")
		object.await(".data.key", "second")
	}
	member.namespace().patch("metadata: {labels: {fleet: null}}")
	fleet.await(".status.deployedNamespaces", "")
}

// record returns a function that lists what the manager has since sent about the test's objects, as
// in "patch configmaps old-001/web".
func (s *space) record(keep func(controlplane.Request) bool) func() []string {
	s.t.Helper()
	before, err := cluster.Audit.Requests()
	require.NoError(s.t, err)
	return func() (lines []string) {
		all, err := cluster.Audit.Requests()
		require.NoError(s.t, err)
		for _, r := range all[len(before):] {
			if keep(r) && strings.Contains(r.Namespace+r.Name, s.home) {
				lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s %s %s/%s", r.Verb, r.Resource, r.Namespace, r.Name), s.home, "$NS"))
			}
		}
		return lines
	}
}

// thing is an object that may or may not exist.
type thing struct {
	*space
	apiVersion, kind, called string
}

func (s *space) get(apiVersion, kind, name string) thing {
	return thing{s, apiVersion, kind, s.expand(name)}
}

func (s *space) namespace() thing            { return s.get("v1", "Namespace", s.name) }
func (s *space) configMap(name string) thing { return s.get("v1", "ConfigMap", name) }
func (s *space) secret(name string) thing    { return s.get("v1", "Secret", name) }
func (s *space) instance(name string) thing  { return s.get(older, "TemplateInstance", name) }
func (s *space) template() thing             { return s.get(older, "Template", "$NS") }
func (s *space) clusterRole(name string) thing {
	return s.get("rbac.authorization.k8s.io/v1", "ClusterRole", name)
}

func (o thing) stub() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": o.apiVersion, "kind": o.kind, "metadata": map[string]any{"namespace": o.name, "name": o.called},
	}}
}

// read returns "absent" if there is no such object.
func (o thing) read(t require.TestingT, path string) string {
	u := o.stub()
	if err := cluster.Client.Get(o.t.Context(), client.ObjectKeyFromObject(u), u); err != nil {
		require.NoError(t, client.IgnoreNotFound(err))
		return "absent"
	}
	query, text := jsonpath.New("").AllowMissingKeys(true), &strings.Builder{}
	require.NoError(t, query.Parse("{"+o.expand(path)+"}"))
	require.NoError(t, query.Execute(text, u.Object))
	return text.String()
}

func (o thing) field(path string) string {
	o.t.Helper()
	return o.read(o.t, path)
}

func (o thing) is(path, want string) {
	o.t.Helper()
	assert.Equal(o.t, o.expand(want), o.field(path), "%s of %s %s/%s", path, o.kind, o.name, o.called)
}

func (o thing) await(path, want string) {
	o.t.Helper()
	o.eventually(func(c *assert.CollectT) {
		if got := o.read(c, path); got != o.expand(want) {
			c.Errorf("%s of %s %s/%s is %q, not %q; its status is %.2000s", path, o.kind, o.name, o.called, got, want, o.read(c, ".status"))
		}
	})
}

func (o thing) deployed() {
	o.t.Helper()
	o.await(".status.status", "Deployed")
}

func (o thing) failed(reason, message string) {
	o.t.Helper()
	o.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "Failed "+reason, o.read(c, ".status.status} {.status.reason"))
		assert.Contains(c, o.read(c, ".status.message"), o.expand(message))
	})
}

func (o thing) gone() {
	o.t.Helper()
	o.await(".kind", "absent")
}

func (o thing) tryPatch(merge string) error {
	patch, err := yaml.YAMLToJSON([]byte(o.expand(merge)))
	require.NoError(o.t, err)
	return cluster.Client.Patch(o.t.Context(), o.stub(), client.RawPatch(types.MergePatchType, patch))
}

func (o thing) patch(merge string) {
	o.t.Helper()
	require.NoError(o.t, o.tryPatch(merge))
}

func (o thing) delete(options ...client.DeleteOption) {
	o.t.Helper()
	require.NoError(o.t, cluster.Client.Delete(o.t.Context(), o.stub(), options...))
}
