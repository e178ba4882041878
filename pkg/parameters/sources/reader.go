// Package sources reads valueFrom parameters from the cluster, through shared watches.
package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

// Scope says on whose behalf a reconcile reads.
type Scope struct {
	Namespace string
	// TemplateNamespace is where the Template's own sources are. Neither User nor Confined applies to those, so that
	// all of its instances share one watch.
	TemplateNamespace string
	// User is the account to impersonate, or "" for the operator's own.
	User string
	// Confined allows only reads in Namespace.
	Confined bool
	// Generation is the instance's. A new spec may ask a source for something else.
	Generation int64
}

// Parse checks a source, in the namespace of the object that names it.
func (s Scope) Parse(request parameters.Request) (*Source, error) {
	if request.FromTemplate {
		return ParseInTemplate(request.From, s.TemplateNamespace)
	}
	return Parse(request.From, s.Namespace)
}

// Reader reads one instance's sources, and lives as long as the instance.
type Reader struct {
	watches *watch.Set
	kinds   *discovery.Catalog
	// given, if set, takes the place of watches.
	given *Given
	// confirmed holds the state in which each impersonated source was last seen to be readable.
	confirmed map[watch.Target][sha256.Size]byte

	scope   Scope
	used    sets.Set[watch.Target]
	polled  sets.Set[string]
	matched sets.Set[string]
	reads   []Read
}

// Read is what one source gave. Value is nil if its objects hold none.
type Read struct {
	Objects []*object.Live
	Value   any
}

// NewReader returns a reader that subscribes through watches.
func NewReader(watches *watch.Set, catalog *discovery.Catalog) *Reader {
	return &Reader{watches: watches, kinds: catalog}
}

// Begin starts the reads of one reconcile.
func (r *Reader) Begin(scope Scope) {
	if scope != r.scope {
		r.confirmed = nil
	}
	r.reads = nil
	r.scope, r.used, r.polled, r.matched = scope, sets.Set[watch.Target]{}, sets.Set[string]{}, sets.Set[string]{}
}

// Finish releases the watches that this reconcile did not use.
func (r *Reader) Finish() {
	r.watches.Retain(r.used.Has)
	maps.DeleteFunc(r.confirmed, func(target watch.Target, _ [sha256.Size]byte) bool { return !r.used.Has(target) })
}

// Close releases every watch. The reader can be used again.
func (r *Reader) Close() {
	r.watches.Close()
	r.confirmed = nil
}

// Polled says, for each source of this reconcile that no watch covers, why not.
func (r *Reader) Polled() []string { return sets.List(r.polled) }

// Matched returns the namespaces that this reconcile's selectors matched.
func (r *Reader) Matched() []string { return sets.List(r.matched) }

// TakeReads returns what this reconcile's sources gave, in order, and lets go of it.
func (r *Reader) TakeReads() []Read {
	reads := r.reads
	r.reads = nil
	return reads
}

// Read returns a source's value. The error is an *await.Error or a *parameters.SourceError.
func (r *Reader) Read(ctx context.Context, request parameters.Request) (any, error) {
	source, err := r.scope.Parse(request)
	if err != nil {
		return nil, &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterResolutionFailed}
	}
	kind, err := r.kinds.Find(source.GVK)
	if errors.Is(err, discovery.ErrNotServed) {
		r.polled.Insert(fmt.Sprintf("kind %s is not served", source.GVK.GroupKind()))
		return nil, missing(v2alpha1.FallbackReasonSourceNotFound, err)
	}
	if err != nil {
		return nil, transient(err)
	}
	targets, err := r.targets(ctx, source, kind)
	if err != nil {
		return nil, err
	}
	var objects []*object.Live
	var errs []error
	for _, target := range targets {
		found, err := r.objects(ctx, target)
		objects, errs = append(objects, found...), append(errs, err)
	}
	if err := mostSerious(errs); err != nil {
		return nil, err
	}
	value, err := source.value(objects, kind, request.AsList)
	r.reads = append(r.reads, Read{Objects: objects, Value: value})
	return value, err
}

func (r *Reader) targets(ctx context.Context, source *Source, kind discovery.Kind) ([]watch.Target, error) {
	if err := source.CheckKind(kind); err != nil {
		return nil, &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterResolutionFailed}
	}
	if source.fromTemplate {
		return []watch.Target{{Resource: kind.Resource, Namespace: source.Namespace, Name: source.Name, LabelSelector: source.labelSelector}}, nil
	}
	if r.scope.Confined && source.Reach(kind) != r.scope.Namespace {
		return nil, denied(fmt.Errorf("outside the operator's --trusted-namespaces, an instance reads only namespace %s "+
			"unless it names an account in spec.serviceAccountRef", r.scope.Namespace))
	}
	target := watch.Target{Resource: kind.Resource, Name: source.Name, LabelSelector: source.labelSelector, User: r.scope.User}
	if source.NamespaceSelector == nil {
		if kind.Namespaced {
			target.Namespace = source.Namespace
		}
		return []watch.Target{target}, nil
	}

	namespaces, err := r.objects(ctx, watch.Target{Resource: namespaceResource, LabelSelector: *source.NamespaceSelector, User: r.scope.User})
	if err != nil {
		return nil, err
	}
	var targets []watch.Target
	for _, namespace := range namespaces {
		if !namespace.Terminating {
			target.Namespace = namespace.ID.Name
			targets = append(targets, target)
			r.matched.Insert(namespace.ID.Name)
		}
	}
	if len(targets) == 0 {
		return nil, &parameters.SourceError{Reason: v2alpha1.ReasonNamespaceSelectorMatchedZero, Fallback: v2alpha1.FallbackReasonResolutionFailed,
			Err: fmt.Errorf("no namespace matches the selector %q; label one, or give a defaultValue", *source.NamespaceSelector)}
	}
	return targets, nil
}

func (r *Reader) objects(ctx context.Context, target watch.Target) ([]*object.Live, error) {
	if r.given != nil {
		return r.given.Select(target)
	}
	r.used.Insert(target)
	informer, err := r.watches.Open(target)
	if err == nil {
		err = informer.Stale()
	}
	var objects []*object.Live
	if err == nil {
		objects = informer.List()
		err = r.confirmAccess(ctx, informer, target, objects)
	}
	resource := target.Resource.GroupResource()
	if cause := cmp.Or(err, informer.Polling()); cause != nil && !await.Pending(err) {
		r.polled.Insert(fmt.Sprintf("%s cannot be watched (%s)", resource, summarize(cause)))
	}
	switch {
	case err == nil || await.Pending(err):
		return objects, err
	case rbac.ImpersonationRefused(err):
		return nil, &parameters.SourceError{Err: rbac.Explain(err, resource), Reason: v2alpha1.ReasonImpersonationNotPermitted}
	case apierrors.IsForbidden(err):
		return nil, denied(rbac.AdviseRule(err, resource, "get", "list", "watch"))
	case apierrors.IsNotFound(err):
		return nil, missing(v2alpha1.FallbackReasonSourceNotFound, fmt.Errorf("%s is no longer served", resource))
	}
	return nil, transient(fmt.Errorf("reading %s: %w", resource, err))
}

// summarize describes an error in words that stay the same from one try to the next.
func summarize(err error) string {
	if status := (*apierrors.StatusError)(nil); errors.As(err, &status) {
		return http.StatusText(int(status.ErrStatus.Code))
	}
	return "no answer"
}

// confirmAccess checks again that an impersonated account may read a source, whenever the source has changed. A
// watch that is already open goes on for minutes after the permission is withdrawn.
func (r *Reader) confirmAccess(ctx context.Context, informer *watch.Informer, target watch.Target, objects []*object.Live) error {
	if target.User == "" {
		return nil
	}
	var versions strings.Builder
	for _, live := range objects {
		versions.WriteString(string(live.UID) + live.ResourceVersion + ",")
	}
	state := sha256.Sum256([]byte(versions.String()))
	if last, ok := r.confirmed[target]; ok && last == state {
		return nil
	}
	if err := informer.Confirm(ctx); err != nil {
		return err
	}
	if r.confirmed == nil {
		r.confirmed = map[watch.Target][sha256.Size]byte{}
	}
	r.confirmed[target] = state
	return nil
}

// mostSerious picks one error, so that a default is never used for a namespace that merely failed to answer.
func mostSerious(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	for _, err := range errs {
		if failure := (*parameters.SourceError)(nil); !errors.As(err, &failure) || failure.Fallback == "" {
			return err
		}
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

func missing(fallback v2alpha1.FallbackReason, err error) error {
	return &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterResolutionFailed, Fallback: fallback}
}

func denied(err error) error {
	return &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterAccessDenied, Fallback: v2alpha1.FallbackReasonAccessDenied}
}

func transient(err error) error {
	return &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterResolutionFailed, Transient: true}
}
