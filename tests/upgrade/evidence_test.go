//go:build upgrade

package upgrade

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// This file finds out what today's manager has done: which objects it has reconciled, and what it has written.

// renderedKinds are the built-in kinds that the scenarios render.
var renderedKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "Secret"},
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"},
}

var operatorKinds = []schema.GroupVersionKind{
	v2alpha1.GroupVersion.WithKind("Template"),
	v2alpha1.GroupVersion.WithKind("TemplateInstance"),
	v1alpha1.GroupVersion.WithKind("Template"),
	v1alpha1.GroupVersion.WithKind("TemplateInstance"),
	v1alpha1.GroupVersion.WithKind("ClusterTemplateInstance"),
}

func list(t *testing.T, kinds []schema.GroupVersionKind) []unstructured.Unstructured {
	t.Helper()
	var all []unstructured.Unstructured
	for _, kind := range kinds {
		found := &unstructured.UnstructuredList{}
		found.SetGroupVersionKind(kind)
		require.NoError(t, framework.Cluster.Client.List(t.Context(), found))
		all = append(all, found.Items...)
	}
	return all
}

func nameOf(live unstructured.Unstructured) string {
	return fmt.Sprintf("%s %s/%s", live.GroupVersionKind().GroupKind(), live.GetNamespace(), live.GetName())
}

// includes reports whether an object is the scenario's, or is a Secret that the operator keeps for it.
func (s scenario) includes(live unstructured.Unstructured) bool {
	annotations := live.GetAnnotations()
	names := []string{live.GetNamespace(), live.GetName(), annotations[framework.Prefix+"generated-for"], annotations[framework.Prefix+"revision-of"]}
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, s.ns.Home) })
}

// objects returns those of the scenarios, and all in the operator's namespace.
func (all scenarioList) objects(t *testing.T, kinds []schema.GroupVersionKind) []unstructured.Unstructured {
	t.Helper()
	return slices.DeleteFunc(list(t, kinds), func(live unstructured.Unstructured) bool {
		included := slices.ContainsFunc(all, func(s scenario) bool { return s.includes(live) })
		return !included && live.GetNamespace() != controlplane.OperatorNamespace
	})
}

// decisiveStatus names the fields of status that change if a hook runs, a rollout moves or an instance fails.
var decisiveStatus = []string{
	"phase", "firstAppliedAt", "resolvedTemplateRef", "finishedJobs", "hooks", "revision", "rollout",
	"status", "templateHash", "receipt", "receipts", "deployedNamespaces",
}

// snapshot returns, by name, what a takeover must not change in each object. For a rendered object or a stored
// Secret, that is its resourceVersion. The operator's own kinds may get a new status, so theirs is not compared.
func (all scenarioList) snapshot(t *testing.T) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, live := range all.objects(t, renderedKinds) {
		state[nameOf(live)] = "resourceVersion " + live.GetResourceVersion()
		if isChartRevision(live) {
			// It gets the digest of its chart, and must keep the rest.
			state[nameOf(live)] = fmt.Sprint(live.GetUID(), live.Object["data"], live.GetAnnotations()[framework.Prefix+"applied-as-account"])
		}
	}
	for _, live := range all.objects(t, operatorKinds) {
		fields := map[string]any{
			"uid": live.GetUID(), "generation": live.GetGeneration(),
			"labels": live.GetLabels(), "annotations": live.GetAnnotations(), "finalizers": live.GetFinalizers(),
		}
		for _, name := range decisiveStatus {
			fields["status."+name], _, _ = unstructured.NestedFieldNoCopy(live.Object, "status", name)
		}
		text, err := yaml.Marshal(fields)
		require.NoError(t, err)
		state[nameOf(live)] = string(text)
		if live.GroupVersionKind() == v1alpha1.GroupVersion.WithKind("TemplateInstance") {
			// It may gain the condition Ready, which repeats status.status.
			continue
		}
		for _, condition := range conditionsOf(live) {
			if slices.Contains(decisiveConditions, condition["type"]) {
				state[fmt.Sprint(nameOf(live), " ", condition["type"])] = fmt.Sprint(condition["status"], "/", condition["reason"])
			}
		}
	}
	return state
}

// decisiveConditions are the types of condition that sum up an instance or a Template.
var decisiveConditions = []any{"Ready", "Synced", "Valid", "RolledOut"}

// conditionsOf returns the object's own maps, so a change to one changes the object.
func conditionsOf(live unstructured.Unstructured) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(live.Object, "status", "conditions")
	items, _ := field.([]any)
	var conditions []map[string]any
	for _, item := range items {
		conditions = append(conditions, item.(map[string]any))
	}
	return conditions
}

// unreconciled is a text in status that only a reconcile removes.
const unreconciled = "today's manager has not reconciled this"

// markStatuses overwrites, in each Template and instance, a part of status that only reports and that the manager
// writes at the end of a reconcile. That makes a reconcile visible although it finds nothing to do.
//
// A v1alpha1 TemplateInstance without sync never renders again, so it cannot be marked. It is in one queue
// with those that can, and Settle waits until that queue is empty.
func (all scenarioList) markStatuses(t *testing.T) {
	t.Helper()
	for _, live := range all.objects(t, operatorKinds) {
		switch live.GroupVersionKind() {
		case v1alpha1.GroupVersion.WithKind("Template"):
			continue
		case v1alpha1.GroupVersion.WithKind("TemplateInstance"):
			if sync, _, _ := unstructured.NestedBool(live.Object, "spec", "sync"); !sync {
				continue
			}
			require.NoError(t, unstructured.SetNestedField(live.Object, unreconciled, "status", "templateHash"))
		default:
			for _, condition := range conditionsOf(live) {
				if slices.Contains(decisiveConditions, condition["type"]) {
					condition["message"] = unreconciled
				}
			}
		}
		require.NoError(t, framework.Cluster.Client.Status().Update(t.Context(), &live))
		require.True(t, isMarked(live), nameOf(live))
	}
}

func isMarked(live unstructured.Unstructured) bool {
	return strings.Contains(fmt.Sprint(live.Object["status"]), unreconciled)
}

func (all scenarioList) awaitMarksGone(t *testing.T) {
	t.Helper()
	framework.Eventually(t, func() error {
		var errs []error
		for _, live := range all.objects(t, operatorKinds) {
			if isMarked(live) {
				errs = append(errs, fmt.Errorf("%s is not reconciled: %v", nameOf(live), live.Object["status"]))
			}
		}
		return errors.Join(errs...)
	})
}

// writesSince returns the manager's writes from a position in the audit log on, dry runs included. It leaves out
// those that any start may send, those for the namespaces that Settle makes, and those that give a revision its digest.
func (all scenarioList) writesSince(t *testing.T, start int) framework.Requests {
	t.Helper()
	revisions := chartRevisions(t)
	return framework.AllRequests(t)[start:].Writes().Where(func(r controlplane.Request) bool {
		if r.Verb == "update" && slices.ContainsFunc(revisions, func(live unstructured.Unstructured) bool { return live.GetName() == r.Name }) {
			return false
		}
		ownStatus := strings.HasPrefix(r.Group, "templates.") && strings.HasSuffix(r.Resource, "/status")
		// The webhook configurations hold the manager's address, and each manager of a test has another port.
		routine := r.Resource == "events" || r.Resource == "validatingwebhookconfigurations" || strings.HasSuffix(r.Resource, "reviews")
		relevant := r.Namespace == "" || r.Namespace == controlplane.OperatorNamespace ||
			slices.ContainsFunc(all, func(s scenario) bool { return strings.HasPrefix(r.Namespace, s.ns.Home) })
		return relevant && !ownStatus && !routine
	})
}

// describe returns a line for each request, as in "patch configmaps/web in e2e-0002".
func describe(requests framework.Requests) []string {
	lines := requests.Lines()
	for i, request := range requests {
		lines[i] += " in " + cmp.Or(request.Namespace, "the cluster")
	}
	return lines
}
