package follow

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Undo puts a revision from a Template's history back in its spec.
type Undo struct {
	Rollout
	// Revisions opens the operator's store.
	Revisions func(context.Context) (*rollout.Store, error)
	// To is the revision's number or name. If it is "" or "0", the one before the current is taken.
	To string
	// DryRun prints the Template, and leaves it as it is.
	DryRun bool
	Notes  *terminal.Screen
}

// Run undoes, or prints the result.
func (u Undo) Run(ctx context.Context) error {
	template, err := u.versioned(ctx)
	if err != nil {
		return err
	}
	if unseen := template.Generation - template.Status.ObservedGeneration; unseen > 1 && u.wantsPrevious() {
		return fmt.Errorf("the operator has yet to see the last %d edits of %s, so its history may lack the revision before the current; "+
			"try again, or name one from `rollout history` with --to-revision", unseen, u.owner())
	}
	store, err := u.Revisions(ctx)
	if err != nil {
		return err
	}
	history, current := store.History(template), store.Current(template)
	entry, err := u.choose(history, current.Name)
	if err != nil {
		return err
	}
	if u.wantsPrevious() && hasHalted(entry, template) {
		return fmt.Errorf("revision %d, the one before the current of %s, has halted its rollout; "+
			"pick one from `rollout history`, and name it with --to-revision", entry.Number, u.owner())
	}
	revision := store.Get(template, entry.Revision)
	if revision == nil {
		return fmt.Errorf("revision %d of %s is not among the operator's Secrets; check --operator-namespace, or apply that Template from Git", entry.Number, u.owner())
	}
	if isOneOfSeveralPushes(revision, history, func(name string) *rollout.Revision { return store.Get(template, name) }) {
		revision = withChartDigest(revision)
	}
	next := restore(template, revision)
	u.warnOfVersions(template, entry.Version)
	switch {
	case u.DryRun:
		return u.print(next)
	case entry.Revision == current.Name:
		u.Screen.Linef("%s is already at revision %d", u.owner(), entry.Number)
		return nil
	case revision.Overlay(template).Spec.ApplyAs != template.Spec.ApplyAs:
		return fmt.Errorf("revision %d of %s was published under applyAs: %s, and would now have the operator's rights; "+
			"read what --dry-run prints, and apply that", entry.Number, u.owner(), v2alpha1.ApplyAsInstanceServiceAccount)
	}
	if _, err := u.objects().Patch(ctx, u.Key.Name, types.JSONPatchType, undoPatch(template, revision), metav1.PatchOptions{FieldManager: FieldManager}); err != nil {
		return fmt.Errorf("writing %s, which must not have changed meanwhile: %w", u.owner(), err)
	}
	u.Screen.Linef("%s is back at revision %d, version %q", u.owner(), entry.Number, entry.Version)
	if rollout.Staged(template) && template.Spec.Rollout.Paused {
		u.Notes.Warn("the rollout is paused, so no instance moves until it is resumed")
	}
	return nil
}

func (u Undo) warnOfVersions(template *v2alpha1.Template, restored string) {
	if template.Spec.Retires(restored) {
		u.Notes.Warn(fmt.Sprintf("version %q is retired, and this publishes it again", restored))
	}
	for _, left := range template.Status.Versions {
		if left.Version == template.Spec.Version && left.Version != restored && left.Pinned > 0 {
			u.Notes.Warn(fmt.Sprintf("this does not take back the %s pinned to version %q; for that, add it to spec.retiredVersions",
				messages.Count(int(left.Pinned), "instance"), left.Version))
		}
	}
}

func (u Undo) wantsPrevious() bool { return u.To == "" || u.To == "0" }

func (u Undo) choose(history rollout.History, current string) (v2alpha1.PublishedRevision, error) {
	previous := u.wantsPrevious()
	var numbers []string
	for _, entry := range slices.Backward(history) {
		number := strconv.FormatInt(entry.Number, 10)
		if (previous && entry.Revision != current && !entry.Invalid) || u.To == number || u.To == entry.Revision {
			return entry, nil
		}
		numbers = append(numbers, number)
	}
	if previous {
		return v2alpha1.PublishedRevision{}, fmt.Errorf("the history of %s has no earlier revision that was valid", u.owner())
	}
	slices.Reverse(numbers)
	return v2alpha1.PublishedRevision{}, fmt.Errorf("the history of %s has no revision %q; it has %s", u.owner(), u.To, strings.Join(numbers, ", "))
}

// isOneOfSeveralPushes reports whether a history has a revision's spec with other bytes of its chart too.
func isOneOfSeveralPushes(revision *rollout.Revision, history rollout.History, find func(name string) *rollout.Revision) bool {
	return slices.ContainsFunc(history, func(entry v2alpha1.PublishedRevision) bool {
		other := find(entry.Revision)
		return other != nil && other.ChartDigest != revision.ChartDigest && equality.Semantic.DeepEqual(other.Spec, revision.Spec)
	})
}

func withChartDigest(revision *rollout.Revision) *rollout.Revision {
	exact := *revision
	exact.Spec = *revision.Spec.DeepCopy()
	exact.Spec.Helm.Chart.Repository.Digest = revision.ChartDigest
	return &exact
}

// restore returns a Template's manifest with a revision in it. What takes effect at once stays as it is.
func restore(template *v2alpha1.Template, revision *rollout.Revision) *v2alpha1.Template {
	next := &v2alpha1.Template{TypeMeta: template.TypeMeta, Spec: revision.Overlay(template).Spec}
	next.Spec.Rollout, next.Spec.ApplyAs = template.Spec.Rollout, template.Spec.ApplyAs
	next.ObjectMeta = metav1.ObjectMeta{Name: template.Name, Namespace: template.Namespace, Labels: template.Labels, Annotations: maps.Clone(template.Annotations)}
	delete(next.Annotations, corev1.LastAppliedConfigAnnotation)
	return next
}

// undoPatch also corrects kubectl's record of the last apply. Otherwise the next apply would leave in place whatever
// only the restored revision has.
func undoPatch(template *v2alpha1.Template, revision *rollout.Revision) []byte {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch := []operation{
		{"test", "/metadata/uid", template.UID}, {"test", "/metadata/generation", template.Generation},
		{"replace", "/spec", restore(template, revision).Spec},
	}
	if applied := new(v2alpha1.Template); json.Unmarshal([]byte(template.Annotations[corev1.LastAppliedConfigAnnotation]), applied) == nil {
		path := "/metadata/annotations/" + strings.ReplaceAll(corev1.LastAppliedConfigAnnotation, "/", "~1")
		patch = append(patch, operation{"replace", path, string(object.Encode(restore(applied, revision)))})
	}
	return object.Encode(patch)
}

func (u Undo) print(template *v2alpha1.Template) error {
	text, err := yamltext.Marshal(template)
	if err == nil {
		u.Screen.Linef("%s", strings.TrimSuffix(string(text), "\n"))
	}
	return err
}
