package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// History lists the revisions that a Template has published under a version, oldest first. Its status holds the list,
// and the Store the revisions.
type History []v2alpha1.PublishedRevision

// HasHistory reports whether a Template keeps revisions for its versions. One whose version was removed still keeps
// those that are pinned.
func HasHistory(template *v2alpha1.Template) bool {
	return template.Spec.Version != "" || len(template.Status.History) > 0
}

// Newest returns the entry that a pin to a version leads to, or nil. It is an invalid one only if there is no other.
func (h History) Newest(version string) (newest *v2alpha1.PublishedRevision) {
	for i := range h {
		if h[i].Version == version && (newest == nil || newest.Invalid || !h[i].Invalid) {
			newest = &h[i]
		}
	}
	return newest
}

// Versions returns the versions that can be pinned, in the order in which they were last published.
func (h History) Versions(template *v2alpha1.Template) (versions []string) {
	for _, entry := range h {
		if !template.Spec.Retires(entry.Version) {
			versions = append(slices.DeleteFunc(versions, func(version string) bool { return version == entry.Version }), entry.Version)
		}
	}
	return versions
}

// Revisions returns the names of the revisions.
func (h History) Revisions() sets.Set[string] {
	names := sets.Set[string]{}
	for _, entry := range h {
		names.Insert(entry.Revision)
	}
	return names
}

func (h History) last() v2alpha1.PublishedRevision {
	if len(h) == 0 {
		return v2alpha1.PublishedRevision{}
	}
	return h[len(h)-1]
}

// publish makes a revision the last, unless it has no version.
func (h History) publish(revision *Revision, now time.Time) History {
	last := h.last()
	if revision.Spec.Version == "" || last.Revision == revision.Name {
		return h
	}
	others := slices.DeleteFunc(h, func(entry v2alpha1.PublishedRevision) bool { return entry.Revision == revision.Name })
	return append(others, v2alpha1.PublishedRevision{
		Number: last.Number + 1, Revision: revision.Name, Version: revision.Spec.Version, Generation: revision.Generation,
		Time: metav1.NewTime(now.Truncate(time.Second)),
	})
}

// trim drops the entries that are past a Template's limit, but for those of the named revisions.
func (h History) trim(template *v2alpha1.Template, keep sets.Set[string]) (kept History) {
	limit := 0
	if template.Spec.Version != "" {
		limit = max(int(ptr.Deref(template.Spec.RevisionHistoryLimit, v2alpha1.DefaultRevisionHistoryLimit)), 1)
	}
	for i, entry := range h {
		if i >= len(h)-limit || keep.Has(entry.Revision) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// History returns the history in a Template's status, with what has been published since that was written.
func (s *Store) History(template *v2alpha1.Template) History {
	if !HasHistory(template) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known, history, now := s.knownFor(template), slices.Clone(History(template.Status.History)), time.Now()
	if !known.hasStored {
		// The last process may have stored a revision, and ended before it wrote the status.
		for _, name := range s.storedNames(template) {
			s.find(known, template, name)
		}
		known.hasStored = true
	}
	listed := history.last().Generation
	for _, revision := range slices.SortedFunc(maps.Values(known.byName), compareRevisions) {
		if listed < revision.Generation && revision.Generation < template.Generation {
			history = history.publish(revision, now)
		}
	}
	history = history.publish(known.current, now)
	for i, entry := range history {
		if revision := known.byName[entry.Revision]; revision != nil {
			history[i].ChartDigest = revision.ChartDigest
		}
	}
	return history
}

func compareRevisions(a, b *Revision) int {
	return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.Name, b.Name))
}
