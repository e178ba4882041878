// Package follow implements the rollout commands, which watch, pause and resume a staged rollout, and list and
// undo a Template's revisions.
package follow

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// FieldManager owns spec.rollout.paused once Pause has set it, and what Undo has changed.
const FieldManager = "kubectl-template"

// The resources of the objects that have rollouts.
var (
	Templates = v2alpha1.GroupVersion.WithResource("templates")
	Sets      = v2alpha1.GroupVersion.WithResource(v2alpha1.ResourceSets)
)

// Kind holds what differs between the kinds that have rollouts.
type Kind struct {
	name     string
	resource schema.GroupVersionResource
	describe describer
}

// The kinds that have rollouts.
var (
	OfTemplate = &Kind{"Template", Templates, decoding(Rollout.describeTemplate)}
	OfSet      = &Kind{v2alpha1.KindSet, Sets, decoding(Rollout.describeSet)}
)

// describer returns the progress line of a rollout, and reports whether it is over.
type describer func(Rollout, *unstructured.Unstructured) (line string, over bool, err error)

func decoding[T any](describe func(Rollout, *T) (string, bool, error)) describer {
	return func(r Rollout, owner *unstructured.Unstructured) (string, bool, error) {
		typed := new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(owner.Object, typed); err != nil {
			return "", true, err
		}
		return describe(r, typed)
	}
}

// Rollout is the rollout of one Template, or of one set's values.
type Rollout struct {
	Client dynamic.Interface
	Key    types.NamespacedName
	// Of is the kind that Key names. Only Status takes a set.
	Of     *Kind
	Screen *terminal.Screen
}

func (r Rollout) objects() dynamic.ResourceInterface {
	return r.Client.Resource(r.Of.resource).Namespace(r.Key.Namespace)
}

// owner names the Template or the set.
func (r Rollout) owner() string {
	return r.Of.name + " " + r.Key.String()
}

func (r Rollout) get(ctx context.Context) (*unstructured.Unstructured, error) {
	u, err := r.objects().Get(ctx, r.Key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no %s; check its name, and give its namespace with -n", r.owner())
	}
	return u, err
}

// Pause sets spec.rollout.paused, if it differs.
func (r Rollout) Pause(ctx context.Context, paused bool) error {
	template, err := r.get(ctx)
	if err != nil {
		return err
	}
	done, already := "resumed", "is not paused"
	if paused {
		done, already = "paused", "is already paused"
	}
	if is, _, _ := unstructured.NestedBool(template.Object, "spec", "rollout", "paused"); is == paused {
		r.Screen.Linef("Template %s %s", r.Key, already)
		return nil
	}
	patch := fmt.Appendf(nil, `{"spec": {"rollout": {"paused": %t}}}`, paused)
	if _, err := r.objects().Patch(ctx, r.Key.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager}); err != nil {
		return err
	}
	r.Screen.Linef("Template %s %s", r.Key, done)
	return nil
}

// Status shows the rollout and, with follow, does so until it is complete. It fails if that halts.
func (r Rollout) Status(ctx context.Context, follow bool) error {
	owner, err := r.get(ctx)
	if r.Of == OfTemplate {
		r.mentionNamesake(ctx, owner)
	}
	if err != nil {
		return err
	}
	line, over, err := r.Of.describe(r, owner)
	if follow && !over {
		line, err = r.watch(ctx, line)
	}
	if line != "" {
		r.Screen.Keep(line)
	}
	return err
}

// watch shows progress until the rollout is over. It returns the last line, which the caller shows.
func (r Rollout) watch(ctx context.Context, line string) (string, error) {
	r.Screen.Progress(line)
	one := fields.OneTermEqualSelector(metav1.ObjectNameField, r.Key.Name).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = one
			return r.objects().List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = one
			return r.objects().Watch(ctx, options)
		},
	}
	// The informer would try for ever without the right to list.
	if _, err := source.ListWithContext(ctx, metav1.ListOptions{}); err != nil {
		return line, err
	}
	_, err := watchtools.UntilWithSync(ctx, source, &unstructured.Unstructured{}, nil, func(event watch.Event) (over bool, err error) {
		u, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Deleted {
			return true, fmt.Errorf("the %s was deleted", r.owner())
		}
		line, over, err = r.Of.describe(r, u)
		if !over {
			r.Screen.Progress(line)
		}
		return over, err
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the rollout of %s did not finish within --timeout", r.owner())
	}
	return line, err
}

func (r Rollout) describeTemplate(template *v2alpha1.Template) (line string, over bool, err error) {
	condition, counts := meta.FindStatusCondition(template.Status.Conditions, v2alpha1.ConditionRolledOut), template.Status.Instances
	switch {
	case template.Spec.SyncMode() == v2alpha1.SyncModeOff:
		return "", true, fmt.Errorf("there is no rollout to follow: the sync.mode of Template %s is off, so its instances are frozen", r.Key)
	case !rollout.Staged(template):
		return "", true, fmt.Errorf("there is no rollout to follow: Template %s has no spec.rollout, so a change reaches every instance at once", r.Key)
	case condition == nil || counts == nil || condition.ObservedGeneration != template.Generation:
		return awaitingOperator(template.Generation), false, nil
	case awaitsRefresh(template):
		return "Waiting for the operator to fetch the chart again; see the Template's SourceAccessible condition", false, nil
	}
	line = progress(counts.Updated, counts.Total, counts.Healthy, counts.Failed) + condition.Reason + describeEarlierVersions(template)
	switch condition.Reason {
	case v2alpha1.ReasonComplete:
		return line, true, nil
	case v2alpha1.ReasonHalted:
		return line, true, fmt.Errorf("the rollout of Template %s has halted: %s", r.Key, terminal.OneLine(condition.Message))
	}
	return line + " (" + terminal.OneLine(condition.Message) + ")", false, nil
}

// describeEarlierVersions returns the end of a progress line. Their rollouts are their own, and are not waited for.
func describeEarlierVersions(template *v2alpha1.Template) string {
	pinned, unfinished := int32(0), ""
	for _, version := range template.Status.Versions {
		if version.Version == template.Spec.Version {
			continue
		}
		pinned += version.Pinned
		if version.Pinned > 0 && version.Reason != "" {
			unfinished += fmt.Sprintf("; version %q is %s", version.Version, terminal.OneLine(version.Reason))
		}
	}
	if pinned == 0 {
		return ""
	}
	return fmt.Sprintf(", with %d pinned to an earlier version%s", pinned, unfinished)
}

func awaitingOperator(generation int64) string {
	return fmt.Sprintf("Waiting for the operator to see generation %d", generation)
}

// progress returns the start of a progress line, which a reason completes.
func progress(updated, total, healthy, failed int32) string {
	return fmt.Sprintf("%s updated, %d healthy, %d failed: ", terminal.Bar(int(updated), int(total)), healthy, failed)
}

// awaitsRefresh reports whether a Template's refresh annotation has a value that the operator has yet to answer.
func awaitsRefresh(template *v2alpha1.Template) bool {
	asked, chart := template.Annotations[v2alpha1.RefreshAnnotation], template.Status.Chart
	return asked != "" && chart != nil && chart.Refresh != asked
}
