package follow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// versioned returns the Template, which must have a history.
func (r Rollout) versioned(ctx context.Context) (*v2alpha1.Template, error) {
	live, err := r.get(ctx)
	if err != nil {
		return nil, err
	}
	template := &v2alpha1.Template{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, template); err != nil {
		return nil, err
	}
	if !rollout.HasHistory(template) {
		return nil, fmt.Errorf("the %s has no history; set its spec.version to keep one from now on", r.owner())
	}
	return template, nil
}

// History shows a Template's revisions, and how many instances are on each.
func (r Rollout) History(ctx context.Context) error {
	template, err := r.versioned(ctx)
	if err != nil {
		return err
	}
	current := rollout.RevisionOf(template).Name
	rows := [][]string{{"REVISION", "NAME", "VERSION", "PUBLISHED", "INSTANCES", "CHART", "NOTES"}}
	for _, entry := range template.Status.History {
		rows = append(rows, []string{
			strconv.FormatInt(entry.Number, 10), entry.Revision, terminal.OneLine(entry.Version), entry.Time.UTC().Format(time.RFC3339),
			strconv.Itoa(int(entry.Instances)), cmp.Or(shortDigest(entry.ChartDigest), "-"), strings.Join(notesOn(entry, template, current), ", "),
		})
	}
	r.Screen.Table("", rows)
	for _, version := range template.Status.Versions {
		if version.Reason != "" {
			r.Screen.Linef("Version %q: %s", version.Version, terminal.OneLine(version.Reason+": "+version.Message))
		}
	}
	if template.Status.ObservedGeneration != template.Generation {
		r.Screen.Linef("%s", awaitingOperator(template.Generation))
	}
	return nil
}

func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }

func notesOn(entry v2alpha1.PublishedRevision, template *v2alpha1.Template, current string) (notes []string) {
	if entry.Revision == current {
		notes = append(notes, "current")
	}
	if entry.Invalid {
		notes = append(notes, "invalid")
	}
	if hasHalted(entry, template) {
		notes = append(notes, "halted")
	}
	if template.Spec.Retires(entry.Version) {
		notes = append(notes, "retired")
	}
	for _, version := range template.Status.Versions {
		if version.Revision == entry.Revision && version.Pinned > 0 {
			notes = append(notes, fmt.Sprintf("%d pinned", version.Pinned))
		}
	}
	return notes
}

// hasHalted reports whether a revision has halted the Template's rollout, or halts that of an earlier version.
func hasHalted(entry v2alpha1.PublishedRevision, template *v2alpha1.Template) bool {
	return entry.Halted || slices.ContainsFunc(template.Status.Versions, func(version v2alpha1.VersionStatus) bool {
		return version.Revision == entry.Revision && version.Reason == v2alpha1.ReasonHalted
	})
}
