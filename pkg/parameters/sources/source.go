package sources

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/jsonpath"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

var namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// NotFoundError says that the object that a source names does not exist.
type NotFoundError struct {
	ID object.ID
	// FromTemplate says that the Template names the source, which then can have no defaultValue.
	FromTemplate bool
}

func (e *NotFoundError) Error() string {
	if e.FromTemplate {
		return e.ID.String() + " does not exist"
	}
	return fmt.Sprintf("%s does not exist; create it, or give a defaultValue", e.ID)
}

// Source is a checked valueFrom with its defaults filled in. Admission and reading share it, so that
// what an author is checked for is exactly what is read.
type Source struct {
	GVK schema.GroupVersionKind
	// Namespace is "" for a list of all namespaces, or of those that NamespaceSelector matches.
	Namespace string
	// Name is "" for a list.
	Name              string
	NamespaceSelector *string

	fromTemplate  bool
	labelSelector string
	key           string
	path          *jsonpath.Path
	pathText      string
}

// Parse checks a valueFrom of an instance in the given namespace.
func Parse(from *v2alpha1.ValueFrom, namespace string) (*Source, error) {
	source, err := &Source{}, error(nil)
	switch {
	case from.ObjectFieldRef != nil:
		source, err = parseObjectField(from.ObjectFieldRef)
	case from.SecretKeyRef != nil:
		source = keySource("Secret", from.SecretKeyRef)
	case from.ConfigMapKeyRef != nil:
		source = keySource("ConfigMap", from.ConfigMapKeyRef)
	default:
		err = errors.New("valueFrom names no source")
	}
	if err != nil {
		return nil, err
	}
	if source.Name != "" {
		source.Namespace = cmp.Or(source.Namespace, namespace)
	}
	if faults := rest.IsValidPathSegmentName(source.Name); len(faults) > 0 {
		return nil, fmt.Errorf("the name %q %s", source.Name, strings.Join(faults, " and "))
	}
	if source.Namespace != "" && len(validation.IsDNS1123Label(source.Namespace)) > 0 {
		return nil, fmt.Errorf("%q is not a namespace's name", source.Namespace)
	}
	return source, nil
}

// ParseInTemplate checks a valueFrom of a Template in the given namespace, and confines it to that. Whether its kind
// has namespaces is left to CheckKind.
func ParseInTemplate(from *v2alpha1.ValueFrom, namespace string) (*Source, error) {
	source, err := Parse(from, namespace)
	if err != nil {
		return nil, err
	}
	// A Template's file may leave the namespace to whoever applies it.
	namespace = cmp.Or(namespace, source.Namespace)
	switch {
	case source.NamespaceSelector != nil:
		return nil, errors.New("a Template reads only its own namespace, so remove namespaceSelector")
	case source.Namespace != "" && source.Namespace != namespace:
		return nil, fmt.Errorf("a Template reads only its own namespace, %s, so move the source there and remove namespace: %s", namespace, source.Namespace)
	}
	source.Namespace, source.fromTemplate = namespace, true
	return source, nil
}

// CheckKind returns an error if the source needs a kind that has namespaces, and this one has none.
func (s *Source) CheckKind(kind discovery.Kind) error {
	switch {
	case kind.Namespaced:
	case s.fromTemplate:
		return fmt.Errorf("%s is cluster-scoped, and a Template reads only its own namespace, so name a source there", s.GVK.Kind)
	case s.NamespaceSelector != nil:
		return fmt.Errorf("%s is cluster-scoped, so remove namespaceSelector", s.GVK.Kind)
	}
	return nil
}

func keySource(kind string, ref *v2alpha1.KeyRef) *Source {
	return &Source{GVK: corev1.SchemeGroupVersion.WithKind(kind), Namespace: ref.Namespace, Name: ref.Name, key: ref.Key}
}

func parseObjectField(ref *v2alpha1.ObjectFieldRef) (*Source, error) {
	gv, err := schema.ParseGroupVersion(ref.APIVersion)
	if err != nil {
		return nil, fmt.Errorf("apiVersion: %w", err)
	}
	source := &Source{GVK: gv.WithKind(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, pathText: ref.JSONPath}
	if source.path, err = jsonpath.Parse(ref.JSONPath); err != nil {
		return nil, fmt.Errorf("jsonPath %s: %w", ref.JSONPath, err)
	}
	switch {
	case ref.Name != "" && (ref.NamespaceSelector != nil || ref.LabelSelector != nil):
		return nil, errors.New("namespaceSelector and labelSelector are for lists; remove them, or the name")
	case ref.Namespace != "" && ref.NamespaceSelector != nil:
		return nil, errors.New("set namespace or namespaceSelector, not both")
	}
	if ref.LabelSelector != nil {
		if source.labelSelector, err = selectorText(ref.LabelSelector); err != nil {
			return nil, fmt.Errorf("labelSelector: %w", err)
		}
	}
	if ref.NamespaceSelector != nil {
		text, err := selectorText(ref.NamespaceSelector)
		if err != nil {
			return nil, fmt.Errorf("namespaceSelector: %w", err)
		}
		source.NamespaceSelector = &text
	}
	return source, nil
}

func selectorText(selector *metav1.LabelSelector) (string, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

// Reach returns the one namespace in which a right to read the source would do, or "" if it takes a
// cluster-wide one. As in RBAC, a Namespace counts as inside itself.
func (s *Source) Reach(kind discovery.Kind) string {
	switch {
	case kind.GVK.GroupKind() == object.Namespace:
		return s.Name
	case kind.Namespaced:
		return s.Namespace
	}
	return ""
}

func (s *Source) value(objects []*object.Live, kind discovery.Kind, asList bool) (any, error) {
	if s.Name == "" {
		return s.list(objects)
	}
	id := object.ID{Kind: s.GVK.Kind, Name: s.Name}
	if kind.Namespaced {
		id.Namespace = s.Namespace
	}
	if len(objects) == 0 {
		return nil, missing(v2alpha1.FallbackReasonSourceNotFound, &NotFoundError{ID: id, FromTemplate: s.fromTemplate})
	}
	if s.path == nil {
		return s.keyOf(objects[0].Decode(), id)
	}
	found, err := s.find(objects[0].Decode().Object)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, missing(v2alpha1.FallbackReasonResolutionFailed, fmt.Errorf("%s matches nothing in %s", s.pathText, id))
	case len(found) > 1 || (asList && s.path.Plural()):
		return found, nil
	}
	return found[0], nil
}

func (s *Source) keyOf(u *unstructured.Unstructured, id object.ID) (any, error) {
	encodedIn := "data"
	if s.GVK.Kind == "ConfigMap" {
		if text, ok, _ := unstructured.NestedString(u.Object, "data", s.key); ok {
			return text, nil
		}
		encodedIn = "binaryData"
	}
	encoded, ok, _ := unstructured.NestedString(u.Object, encodedIn, s.key)
	if !ok {
		return nil, missing(v2alpha1.FallbackReasonResolutionFailed, fmt.Errorf("%s has no key %q", id, s.key))
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, transient(fmt.Errorf("key %q of %s is not base64", s.key, id))
	}
	return string(decoded), nil
}

// list evaluates the path over the list or, if it does not start at .items, over each item.
func (s *Source) list(objects []*object.Live) (any, error) {
	items := make([]any, len(objects))
	for i, live := range objects {
		items[i] = live.Decode().Object
	}
	if slices.Index(s.path.Fields(), "items") != 0 {
		return s.find(items...)
	}
	found, err := s.find(map[string]any{"items": items})
	if err == nil && len(found) == 1 && !s.path.Plural() {
		if whole, ok := found[0].([]any); ok {
			return whole, nil
		}
	}
	return found, err
}

func (s *Source) find(roots ...any) ([]any, error) {
	found, err := s.path.Find(roots...)
	if err != nil {
		return nil, &parameters.SourceError{Err: err, Reason: v2alpha1.ReasonParameterResolutionFailed}
	}
	return found, nil
}
