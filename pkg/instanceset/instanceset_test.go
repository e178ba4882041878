package instanceset

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

var testKey = secretstore.Key("the key")

// parse returns the set platform/rails, which selects the label tenant. rollout is that of its Template, if it has one.
func parse(t *testing.T, spec string, rollout *v2alpha1.RolloutSpec, status v2alpha1.TemplateInstanceSetStatus) *Set {
	t.Helper()
	set := &v2alpha1.TemplateInstanceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "rails"}, Status: status}
	require.NoError(t, yaml.Unmarshal([]byte("templateRef: {name: app}\nnamespaceSelector: {matchLabels: {tenant: 'true'}}\n"+spec), &set.Spec))
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{Sync: &v2alpha1.SyncConfig{Mode: v2alpha1.SyncModeRevert}, Rollout: rollout}}
	parsed := Parse(set, template, nil, testKey)
	require.NoError(t, parsed.Invalid)
	return parsed
}

func unstaged(t *testing.T, spec string) *Set {
	t.Helper()
	return parse(t, spec, nil, v2alpha1.TemplateInstanceSetStatus{})
}

func tenant(name, tier string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tenant": "true", "tier": tier}}}
}

func TestTheLastOverrideWinsForEachParameter(t *testing.T) {
	set := unstaged(t, `parameters: [{name: pods, value: 20}, {name: cpu, value: 1}]
overrides:
  - {namespaces: [early], parameters: [{name: pods, value: 5}, {name: gpu, value: 1}]}
  - {namespaceSelector: {matchLabels: {tier: gold}}, parameters: [{name: pods, value: 100}, {name: cpu, value: 8}]}
  - {namespaces: [shop], namespaceSelector: {matchLabels: {tier: top}}, parameters: [{name: pods, value: 200}]}`)
	for _, c := range []struct{ name, tier, want string }{
		{"plain", "", "cpu=1 pods=20"},
		{"rich", "gold", "cpu=8 pods=100"},
		{"early", "gold", "cpu=8 gpu=1 pods=100"},
		{"shop", "gold", "cpu=8 pods=200"},
		{"unnamed", "top", "cpu=1 pods=200"},
	} {
		var got []string
		for _, p := range set.InstanceFor(tenant(c.name, c.tier)).Spec.Parameters {
			got = append(got, p.Name+"="+string(p.Value.Raw))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.name)
	}
}

func TestAnOverrideWinsUnderAnyName(t *testing.T) {
	written := unstaged(t, `parameters: [{name: pods, value: 1}, {name: cores, value: 1}]
overrides: [{namespaces: [shop], parameters: [{name: size, value: 2}, {name: cpu, value: 2}]}]`)
	template := written.Template.DeepCopy()
	template.Spec.Parameters = []v2alpha1.TemplateParameterDefinition{
		{Name: "pods", Aliases: []string{"size", "unused"}}, {Name: "cpu", Aliases: []string{"cores"}},
	}
	set, shop := Parse(written.TemplateInstanceSet, template, nil, testKey), tenant("shop", "")
	const overridden = `[{"name": "cpu", "value": 2}, {"name": "size", "value": 2}]`

	assert.JSONEq(t, overridden, string(object.Encode(set.InstanceFor(shop).Spec.Parameters)))
	assert.Equal(t, "spec.overrides[0].parameters", set.FieldOf(shop, "pods"))
	assert.Equal(t, written.InstanceFor(tenant("blog", "")), set.InstanceFor(tenant("blog", "")), "an alias alone changes no spec and no mark")
	assert.EqualError(t, set.Warnings(nil, nil), `spec.overrides[0].parameters: parameter "size": has been renamed; call it "pods"`+"\n"+
		`spec.parameters: parameter "cores": has been renamed; call it "cpu"`)

	moved := parse(t, "", nil, v2alpha1.TemplateInstanceSetStatus{Revisions: []v2alpha1.SetRevision{set.current.SetRevision}})
	assert.JSONEq(t, overridden, string(object.Encode(moved.revisions[set.current.Name].specFor(shop).Parameters)),
		"held values keep the aliases of their own Template")
}

func TestAMarkCountsOnlyWhereTheSetPutIt(t *testing.T) {
	genuine := unstaged(t, "parameters: [{name: pods, value: 20}]").InstanceFor(tenant("shop", ""))
	assert.JSONEq(t, `{"spec": "dfcdb2791b44a3951409b2a2a385db42", "revision": {"name": "dfcdb2791b44a3951409b2a2a385db42"}, "signature": "f37a051fae58207b4cb10a8c2d0c7503"}`,
		genuine.Annotations[inventory.AnnotationSetState], "instances store this, so a release must not change it")
	assert.True(t, MarkOf(genuine, testKey).Covers(genuine))

	for name, forge := range map[string]func(*v2alpha1.TemplateInstance){
		"another namespace": func(i *v2alpha1.TemplateInstance) { i.Namespace = "other" },
		"another name":      func(i *v2alpha1.TemplateInstance) { i.Name = "second" },
		"another set":       func(i *v2alpha1.TemplateInstance) { i.Annotations[inventory.AnnotationSetRef] = "shop/rails" },
		"labels alone":      func(i *v2alpha1.TemplateInstance) { i.Annotations = nil },
		"another spec":      func(i *v2alpha1.TemplateInstance) { i.Spec.Suspend = true },
		"another spec, with its digest": func(i *v2alpha1.TemplateInstance) {
			before := digest(i.Spec)
			i.Spec.Suspend = true
			i.Annotations[inventory.AnnotationSetState] = strings.Replace(i.Annotations[inventory.AnnotationSetState], before, digest(i.Spec), 1)
		},
	} {
		forged := genuine.DeepCopy()
		forge(forged)
		assert.False(t, MarkOf(forged, testKey).Covers(forged), name)
	}
}

// fleetOf returns the members of a set, whose instances another has written.
func fleetOf(set, writer *Set, namespaces ...*corev1.Namespace) Members {
	members := Members{}
	for _, namespace := range namespaces {
		instance := writer.InstanceFor(namespace)
		instance.UID = types.UID(namespace.Name)
		for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionHealthy} {
			meta.SetStatusCondition(&instance.Status.Conditions, metav1.Condition{Type: name, Status: metav1.ConditionTrue})
		}
		members[namespace.Name] = set.member(namespace, instance)
	}
	return members
}

func TestStatusStaysSmallAtTenThousandNamespaces(t *testing.T) {
	var namespaces []*corev1.Namespace
	for i := range 10_000 {
		namespaces = append(namespaces, tenant(fmt.Sprintf("%s-%05d", strings.Repeat("n", 57), i), ""))
	}
	set := parse(t, "parameters: [{name: pods, value: 2}]", &v2alpha1.RolloutSpec{}, v2alpha1.TemplateInstanceSetStatus{})
	members := fleetOf(set, unstaged(t, ""), namespaces...)
	for _, namespace := range namespaces[5000:] {
		members[namespace.Name].WriteErr = errors.New(strings.Repeat("refused ", 4000))
	}
	status := set.Plan(members, PlanOptions{}).Status(members, &set.Status)
	assert.Equal(t, v2alpha1.SetCounts{Total: 10_000, Ready: 10_000, Healthy: 10_000, Failed: 5000}, *status.Instances)
	assert.Equal(t, namespaces[5000].Name, status.Failures[0].Namespace)
	assert.Less(t, len(object.Encode(status)), 6<<10)
}

func TestADeletedInstanceFailsOnlyForAFinalizerThatTheOperatorDoesNotRemove(t *testing.T) {
	set := unstaged(t, "")
	for finalizer, want := range map[string]string{
		v2alpha1.InstanceFinalizer: "",
		inventory.Finalizer:        "",
		"example.com/hold":         v2alpha1.ReasonDeletionBlocked,
		inventory.Prefix + "hold":  v2alpha1.ReasonDeletionBlocked,
	} {
		instance := set.newInstance("shop")
		instance.DeletionTimestamp, instance.Finalizers = new(metav1.Now()), []string{finalizer}
		reason, _ := set.member(tenant("shop", ""), instance).failure()
		assert.Equal(t, want, reason, finalizer)
	}
}

func TestNamespacesThatLeaveInQuickSuccessionCountAsOneChange(t *testing.T) {
	set, start := unstaged(t, "prune: {maxPercent: 50}"), time.Now()
	namespaces := []*corev1.Namespace{tenant("a", ""), tenant("b", ""), tenant("c", ""), tenant("d", "")}
	var plan *Plan
	// stepOfFirst has this many namespaces leave, and returns what happens to the first of them.
	stepOfFirst := func(left int, after time.Duration) Action {
		for _, namespace := range namespaces[:left] {
			namespace.Labels = nil
		}
		members := fleetOf(set, set, namespaces...)
		plan = set.Plan(members, PlanOptions{Last: plan, Now: start.Add(after)})
		return plan.Step(members["a"], start.Add(after)).Action
	}
	assert.Equal(t, None, stepOfFirst(1, 0))
	assert.Equal(t, None, stepOfFirst(2, 1500*time.Millisecond))
	assert.Equal(t, None, stepOfFirst(2, 3*time.Second))
	assert.Equal(t, Delete, stepOfFirst(2, 4*time.Second))
	assert.Equal(t, None, stepOfFirst(3, 4*time.Second))
	assert.Equal(t, v2alpha1.ReasonPruneBlocked, plan.Blocked.Reason)
}

func TestAnApprovalCoversWhatIsLeftOfItsDeletionsAndNoOthers(t *testing.T) {
	const guarded = "prune: {maxPercent: 10}"
	set := unstaged(t, guarded)
	leaving := func(names ...string) Members {
		var namespaces []*corev1.Namespace
		for _, name := range names {
			namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		return fleetOf(set, set, namespaces...)
	}
	blocked := set.Plan(leaving("a", "b", "c"), PlanOptions{})
	require.NotNil(t, blocked.Blocked)
	assert.Equal(t, None, blocked.Step(leaving("a")["a"], time.Now()).Action)

	_, approval, _ := strings.Cut(blocked.Blocked.Message, v2alpha1.ApprovePruneAnnotation+"=")
	set.Annotations = map[string]string{v2alpha1.ApprovePruneAnnotation: approval}
	approved := set.Plan(leaving("a", "b", "c"), PlanOptions{Last: blocked})
	rest := set.Plan(leaving("c"), PlanOptions{Last: approved})
	assert.Equal(t, Delete, rest.Step(leaving("c")["c"], time.Now()).Action)
	assert.NotNil(t, set.Plan(leaving("c", "d"), PlanOptions{Last: rest}).Blocked)
	assert.Equal(t, Orphan, set.Plan(leaving("d"), PlanOptions{Uninstall: true}).Step(leaving("d")["d"], time.Now()).Action)
}

func TestASetThatLostItsStatusStillMovesItsInstancesInTurn(t *testing.T) {
	rollout := &v2alpha1.RolloutSpec{MaxUnavailable: new(intstr.FromInt(1)), ProgressDeadlineSeconds: 60}
	set := parse(t, "parameters: [{name: pods, value: 2}]", rollout, v2alpha1.TemplateInstanceSetStatus{})
	members := fleetOf(set, unstaged(t, "parameters: [{name: pods, value: 1}]"), tenant("a", ""), tenant("b", ""))
	plan, now := set.Plan(members, PlanOptions{}), time.Now()
	assert.Equal(t, None, plan.Step(members["b"], now).Action)
	turn := plan.Step(members["a"], now)
	require.Equal(t, Update, turn.Action)

	// Its status is still that of the spec before.
	moved := turn.Instance
	moved.Generation, moved.Status = 1, members["a"].Instance.Status
	waiting := plan.Step(set.member(tenant("a", ""), moved), now)
	assert.Equal(t, None, waiting.Action)
	assert.Positive(t, waiting.RecheckAfter)
	overdue := plan.Step(set.member(tenant("a", ""), moved), now.Add(2*time.Minute))
	require.Equal(t, Judge, overdue.Action)
	assert.Equal(t, v2alpha1.RevisionBroken, MarkOf(overdue.Instance, testKey).Revision.State)
}
