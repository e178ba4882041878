package rollout

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	stateKind       = "revision"
	ownerAnnotation = "templates.v2.stakater.com/revision-of"
	// These hold a revision's asAccount and ChartDigest, the parts of it that can change after it is stored.
	accountAnnotation = "templates.v2.stakater.com/applied-as-account"
	digestAnnotation  = "templates.v2.stakater.com/chart-digest"
	dataKey           = "revision.json.gz"
)

// Store keeps the revisions that held instances render from, and those of a history, each in a Secret in the operator's
// namespace. It also remembers those of a Template without a rollout, so that an edit which adds one
// finds the revision that its instances are on.
type Store struct {
	secrets *secretstore.Secrets

	mu    sync.Mutex
	known map[types.NamespacedName]*knownRevisions
	// uncertainWrites holds, by the name of its Secret, the Template of each revision whose write failed. The write
	// may have happened all the same, and the informer may not show it yet.
	uncertainWrites map[string]types.NamespacedName
}

type knownRevisions struct {
	uid     types.UID
	current *Revision
	// variant is the Template's when current was worked out.
	variant string
	byName  map[string]*Revision
	// hasStored says that byName has taken in every stored revision.
	hasStored bool
}

// NewStore returns the revisions in the operator's namespace, once it has read them.
func NewStore(ctx context.Context, hub *watch.Hub, client dynamic.Interface, namespace string) (*Store, error) {
	secrets, err := secretstore.OpenSecrets(ctx, hub, client, namespace, stateKind, dataKey)
	return &Store{secrets: secrets, known: map[types.NamespacedName]*knownRevisions{}, uncertainWrites: map[string]types.NamespacedName{}}, err
}

// Current returns a Template's revision.
func (s *Store) Current(template *v2alpha1.Template) *Revision {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.knownFor(template).current
}

func (s *Store) entryFor(template *v2alpha1.Template) *knownRevisions {
	key := client.ObjectKeyFromObject(template)
	h := s.known[key]
	if h == nil || h.uid != template.UID {
		h = &knownRevisions{uid: template.UID, byName: map[string]*Revision{}}
		s.known[key] = h
	}
	return h
}

// knownFor is entryFor, with this generation's revision as the current one.
func (s *Store) knownFor(template *v2alpha1.Template) *knownRevisions {
	h := s.entryFor(template)
	if h.current == nil || h.current.Generation != template.Generation || h.variant != variantOf(template) {
		current := RevisionOf(template)
		if known := s.find(h, template, current.Name); known != nil && known.ChartDigest != "" {
			current.ChartDigest = known.ChartDigest
		}
		h.current, h.variant, h.byName[current.Name] = current, variantOf(template), current
	}
	return h
}

// Get returns one of a Template's revisions, or nil if it was not kept.
func (s *Store) Get(template *v2alpha1.Template, name string) *Revision {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(s.knownFor(template), template, name)
}

func (s *Store) find(h *knownRevisions, template *v2alpha1.Template, name string) *Revision {
	if h.byName[name] == nil {
		if stored := s.read(template, name); stored != nil {
			h.byName[name] = stored
		}
	}
	return h.byName[name]
}

// FixChart gives a revision the digest of its chart, unless it has one.
func (s *Store) FixChart(template *v2alpha1.Template, name, digest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.knownFor(template)
	if revision := s.find(h, template, name); revision != nil && revision.ChartDigest == "" {
		fixed := *revision
		fixed.ChartDigest = digest
		h.byName[name] = &fixed
		if h.current.Name == name {
			h.current = &fixed
		}
	}
}

// NameFor returns the name of the revision that a Template's spec forms with these bytes of its chart.
func (s *Store) NameFor(template *v2alpha1.Template, digest string) string {
	name := s.Current(template).nameFor(digest, func(name string) *Revision { return s.Get(template, name) })
	s.FixChart(template, name, digest)
	return name
}

// Effective returns the Template as it applies to an instance. It remembers nothing, so it suits a replica
// that is not reconciling.
func (s *Store) Effective(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) *v2alpha1.Template {
	if on := instance.Status.Revision; on != nil && (Staged(template) || on.Version != template.Spec.Version) {
		if stored := s.read(template, on.Name); stored != nil {
			return stored.Overlay(template)
		}
	}
	return template
}

// LimitBy charges the revisions to their Templates' namespaces.
func (s *Store) LimitBy(quota *secretstore.Quota) { s.secrets.LimitBy(quota, ownerAnnotation) }

// Keep stores those of the named revisions that are known. The current one goes last, so that it takes no room from
// those that instances are held on.
func (s *Store) Keep(ctx context.Context, template *v2alpha1.Template, names sets.Set[string], purpose string) error {
	current := s.Current(template).Name
	ordered := sets.List(names.Clone().Delete(current))
	if names.Has(current) {
		ordered = append(ordered, current)
	}
	for _, name := range ordered {
		revision, stored := s.Get(template, name), s.secret(template, name)
		if revision == nil || isUpToDate(stored, revision) {
			continue
		}
		if err := s.write(ctx, template, revision, stored); err != nil {
			return fmt.Errorf("storing generation %d %s: %w", revision.Generation, purpose, err)
		}
	}
	return nil
}

func isUpToDate(stored *object.Live, revision *Revision) bool {
	return stored != nil && storedAsAccount(stored) == revision.asAccount && stored.Annotations.Get(digestAnnotation) == revision.ChartDigest
}

// HasStored reports whether any revision of a Template is stored.
func (s *Store) HasStored(template *v2alpha1.Template) bool { return len(s.storedNames(template)) > 0 }

// Templates returns the Templates of which a revision is stored. Some may be gone.
func (s *Store) Templates() sets.Set[types.NamespacedName] {
	owners := sets.Set[types.NamespacedName]{}
	for _, live := range s.secrets.Informer.List() {
		if namespace, name, ok := strings.Cut(live.Annotations.Get(ownerAnnotation), "/"); ok {
			owners.Insert(types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return owners
}

func (s *Store) storedNames(template *v2alpha1.Template) (names []string) {
	prefix := secretName(template, "")
	for _, live := range s.secrets.Informer.List() {
		if name, ours := strings.CutPrefix(live.ID.Name, prefix); ours {
			names = append(names, name)
		}
	}
	return names
}

// Kept returns the revisions of a Template that are stored or remembered. Like Effective, it remembers nothing itself.
func (s *Store) Kept(template *v2alpha1.Template) []*Revision {
	kept := map[string]*Revision{}
	for _, name := range s.storedNames(template) {
		if stored := s.read(template, name); stored != nil {
			kept[name] = stored
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.known[client.ObjectKeyFromObject(template)]; h != nil && h.uid == template.UID {
		maps.Copy(kept, h.byName)
	}
	return slices.SortedFunc(maps.Values(kept), compareRevisions)
}

// Retain drops a Template's revisions but those that are in use or in its history. Without a rollout, only the history stays stored.
func (s *Store) Retain(ctx context.Context, template *v2alpha1.Template, inUse sets.Set[string]) error {
	listed := History(template.Status.History).Revisions()
	s.mu.Lock()
	maps.DeleteFunc(s.entryFor(template).byName, func(name string, revision *Revision) bool {
		// The caller may be behind the generations that others have seen.
		return !inUse.Has(name) && !listed.Has(name) && revision.Generation <= template.Generation
	})
	s.mu.Unlock()
	return s.remove(ctx, client.ObjectKeyFromObject(template), func(secret string) bool {
		name, ours := strings.CutPrefix(secret, secretName(template, ""))
		return ours && (listed.Has(name) || (Staged(template) && inUse.Has(name)))
	})
}

// Drop forgets a Template.
func (s *Store) Drop(ctx context.Context, template types.NamespacedName) error {
	s.mu.Lock()
	delete(s.known, template)
	s.mu.Unlock()
	return s.remove(ctx, template, func(string) bool { return false })
}

func (s *Store) remove(ctx context.Context, template types.NamespacedName, keep func(secret string) bool) error {
	errs := []error{s.removeUncertainWrites(ctx, template, keep)}
	for _, live := range s.secrets.Informer.List() {
		if live.Annotations.Get(ownerAnnotation) != template.String() || keep(live.ID.Name) {
			continue
		}
		if err := s.secrets.Client.Delete(ctx, live.ID.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("removing an unused revision: %w", err))
		} else {
			s.secrets.Informer.Drop(live)
		}
	}
	return errors.Join(errs...)
}

func (s *Store) removeUncertainWrites(ctx context.Context, template types.NamespacedName, keep func(secret string) bool) error {
	s.mu.Lock()
	uncertainWrites := maps.Clone(s.uncertainWrites)
	s.mu.Unlock()
	for name, owner := range uncertainWrites {
		if owner != template || keep(name) {
			continue
		}
		if err := s.secrets.Client.Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing an unused revision: %w", err)
		}
		s.mu.Lock()
		delete(s.uncertainWrites, name)
		s.mu.Unlock()
	}
	return nil
}

// secretName includes the UID, so that nothing is replayed for a later Template of the same name.
func secretName(template *v2alpha1.Template, revision string) string {
	sum := sha256.Sum256([]byte(template.UID))
	return fmt.Sprintf("%s-%x-%s", stateKind, sum[:8], revision)
}

func (s *Store) secret(template *v2alpha1.Template, revision string) *object.Live {
	return s.secrets.Get(secretName(template, revision))
}

// read returns nil for a revision that cannot be read: its instances then wait as they are.
func (s *Store) read(template *v2alpha1.Template, name string) *Revision {
	live := s.secret(template, name)
	if live == nil {
		return nil
	}
	packed, _ := s.secrets.Data(live) // The server accepts nothing but base64.
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	revision := &Revision{asAccount: storedAsAccount(live), ChartDigest: live.Annotations.Get(digestAnnotation)}
	if err != nil || json.NewDecoder(unpacked).Decode(revision) != nil {
		return nil
	}
	return revision
}

func storedAsAccount(secret *object.Live) bool {
	return secret.Annotations.Get(accountAnnotation) != "false"
}

// pack returns the data of a revision's Secret. What is stored and readable stays, so that a change of the annotations
// needs no more room.
func (s *Store) pack(template *v2alpha1.Template, revision *Revision, stored *object.Live) ([]byte, error) {
	if stored != nil && s.read(template, revision.Name) != nil {
		return s.secrets.Data(stored)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(packer).Encode(revision), packer.Close())
	return packed.Bytes(), err
}

// write replaces stored, if there is one.
func (s *Store) write(ctx context.Context, template *v2alpha1.Template, revision *Revision, stored *object.Live) error {
	packed, err := s.pack(template, revision, stored)
	if err != nil {
		return err
	}
	annotations := map[string]string{
		ownerAnnotation: client.ObjectKeyFromObject(template).String(), accountAnnotation: strconv.FormatBool(revision.asAccount),
	}
	if revision.ChartDigest != "" {
		annotations[digestAnnotation] = revision.ChartDigest
	}
	err = s.secrets.Write(ctx, secretName(template, revision.Name), packed, annotations, stored)
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uncertainWrites[secretName(template, revision.Name)] = client.ObjectKeyFromObject(template)
	return err
}
