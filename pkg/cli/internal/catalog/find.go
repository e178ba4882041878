// Package catalog finds the Templates that serve a namespace, with no more rights than a tenant has, and describes them.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// DefaultNamespace is where a catalog is found without being named. config/overlays/catalog opens it to tenants.
const DefaultNamespace = "template-catalog"

// Entry is a Template that the user can read.
type Entry struct {
	*v2alpha1.Template
	Serves Verdict
}

// Verdict says whether a Template serves a namespace.
type Verdict string

// The verdicts. It is Unknown where it depends on labels that the user cannot read.
const (
	Yes     Verdict = "yes"
	No      Verdict = "no"
	Unknown Verdict = "unknown"
)

// Finder looks for Templates on behalf of one namespace.
type Finder struct {
	Client    client.Reader
	Namespace string
	// Catalogs are the namespaces to look in, beside that one. If there are none, they are worked out.
	Catalogs []string
	// Warn is told what could not be checked.
	Warn func(string)
}

// List returns the Templates that serve the namespace, or may, in order of namespace and name.
func (f Finder) List(ctx context.Context) ([]Entry, error) {
	entries, partly, err := f.find(ctx)
	if err != nil {
		return nil, err
	}
	if partly != "" {
		f.Warn(partly)
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Serves == No || e.DeletionTimestamp != nil })
	f.warnOfUnknown(entries...)
	return entries, nil
}

// Get returns the Template of a name. Among namesakes it takes the one in a named catalog or, if none is named, in the
// namespace itself. Failing that it takes the one that serves the namespace.
func (f Finder) Get(ctx context.Context, name string) (Entry, error) {
	entries, partly, err := f.find(ctx, client.MatchingFields{"metadata.name": name})
	if err != nil {
		return Entry{}, err
	}
	entries = prefer(entries, func(e Entry) bool {
		return slices.Contains(f.Catalogs, e.Namespace) || (len(f.Catalogs) == 0 && e.Namespace == f.Namespace)
	})
	entries = prefer(entries, func(e Entry) bool { return e.Serves != No })
	switch {
	case len(entries) == 0:
		return Entry{}, fmt.Errorf("found no Template named %q; %s", name, cmp.Or(partly, `the command "list" shows those that there are`))
	case len(entries) > 1:
		var homes []string
		for _, entry := range entries {
			homes = append(homes, entry.Namespace)
		}
		return Entry{}, fmt.Errorf("there is a Template named %q in each of the namespaces %s; choose one with --catalog", name, strings.Join(homes, ", "))
	case entries[0].Serves == No:
		f.Warn(fmt.Sprintf("Template %s/%s does not serve namespace %s; give the namespace of your instance with -n", entries[0].Namespace, name, f.Namespace))
	}
	f.warnOfUnknown(entries[0])
	return entries[0], nil
}

// prefer keeps the entries that match, unless none does.
func prefer(entries []Entry, matches func(Entry) bool) []Entry {
	if !slices.ContainsFunc(entries, matches) {
		return entries
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !matches(e) })
}

func (f Finder) warnOfUnknown(entries ...Entry) {
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Serves == Unknown }) {
		f.Warn(fmt.Sprintf("you may not get namespace %s, so whether a Template that selects namespaces by their labels serves it is unknown; "+
			"kubectl apply --dry-run=server of an instance warns if it does not", f.Namespace))
	}
}

// find judges the Templates that the user can read. partly says where it has looked, if it had to guess.
func (f Finder) find(ctx context.Context, options ...client.ListOption) (entries []Entry, partly string, err error) {
	templates, partly, err := f.read(ctx, options)
	if err != nil {
		return nil, "", err
	}
	namespace, judge := &corev1.Namespace{}, judgeByLabels
	switch err := f.Client.Get(ctx, client.ObjectKey{Name: f.Namespace}, namespace); {
	case apierrors.IsForbidden(err):
		namespace.Name, judge = f.Namespace, judgeByName
	case apierrors.IsNotFound(err):
		return nil, "", fmt.Errorf("there is no namespace %s; give yours with -n", f.Namespace)
	case err != nil:
		return nil, "", fmt.Errorf("reading namespace %s: %w", f.Namespace, err)
	}
	for i := range templates {
		entries = append(entries, Entry{&templates[i], judge(&templates[i], namespace)})
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return entries, partly, nil
}

func (f Finder) read(ctx context.Context, options []client.ListOption) (templates []v2alpha1.Template, partly string, err error) {
	list := func(namespace string) error {
		found := &v2alpha1.TemplateList{}
		if err := f.Client.List(ctx, found, append(options, client.InNamespace(namespace))...); err != nil {
			return fmt.Errorf("listing Templates: %w", err)
		}
		templates = append(templates, found.Items...)
		return nil
	}
	catalogs := f.Catalogs
	if len(catalogs) == 0 {
		if err := list(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return templates, "", err
		}
		catalogs = f.guessCatalogs(ctx)
	}
	const remedy = "ask the catalog's publisher to bind the ClusterRole template-operator-catalog-reader there"
	var searched, refused []string
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(append([]string{f.Namespace}, catalogs...)))) {
		switch err := list(namespace); {
		case err == nil:
			searched = append(searched, namespace)
		case !apierrors.IsForbidden(err):
			return nil, "", err
		case slices.Contains(f.Catalogs, namespace):
			return nil, "", fmt.Errorf("you may not list Templates in namespace %s; check its name, or %s", namespace, remedy)
		case namespace != DefaultNamespace:
			refused = append(refused, namespace)
		}
	}
	if len(searched) == 0 {
		return nil, "", fmt.Errorf("you may not list Templates in namespace %s; give your namespace with -n and the catalog's with --catalog, or %s", f.Namespace, remedy)
	}
	if len(refused) > 0 {
		f.Warn("you may not list the Templates in " + strings.Join(refused, ", "))
	}
	if len(f.Catalogs) == 0 {
		partly = "looked only in " + strings.Join(searched, ", ") + ", since you may not list Templates in all namespaces; name another with --catalog"
	}
	return templates, partly, nil
}

// guessCatalogs returns the default, and the namespaces that the instances here take their Templates from.
func (f Finder) guessCatalogs(ctx context.Context) []string {
	catalogs, instances := []string{DefaultNamespace}, &v2alpha1.TemplateInstanceList{}
	_ = f.Client.List(ctx, instances, client.InNamespace(f.Namespace)) // Without them there is less to go by, and read says where it has looked.
	for i := range instances.Items {
		// Status names only a Template that was found, so a mistyped namespace is left out.
		if ref := instances.Items[i].Status.ResolvedTemplateRef; ref != nil {
			catalogs = append(catalogs, ref.Namespace)
		}
	}
	return catalogs
}

func judgeByLabels(template *v2alpha1.Template, namespace *corev1.Namespace) Verdict {
	if spec.Admits(template, namespace) {
		return Yes
	}
	return No
}

// judgeByName knows only the one label that every namespace has. It asks twice: as if the selector's requirements
// on other labels all held, and as if they did not.
func judgeByName(template *v2alpha1.Template, namespace *corev1.Namespace) Verdict {
	named := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name, Labels: map[string]string{corev1.LabelMetadataName: namespace.Name}}}
	target := template.Spec.TargetNamespaces
	if target == nil || target.Selector == nil {
		return judgeByLabels(template, named)
	}
	assumed := template.DeepCopy()
	selector := assumed.Spec.TargetNamespaces.Selector
	maps.DeleteFunc(selector.MatchLabels, func(key, _ string) bool { return key != corev1.LabelMetadataName })
	selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key != corev1.LabelMetadataName })
	best := judgeByLabels(assumed, named)
	if equality.Semantic.DeepEqual(selector, target.Selector) {
		return best
	}
	selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpDoesNotExist}}
	if judgeByLabels(assumed, named) != best {
		return Unknown
	}
	return best
}
