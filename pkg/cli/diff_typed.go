package cli

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/pkg/cli/internal/diff"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// mayBeTyped reports whether only the cluster can tell if a Template publishes an object's kind.
func mayBeTyped(file *input.Object) bool {
	return !file.Ours() && typedkind.MayBePublished(file.GroupVersionKind().GroupKind())
}

// proposeTyped adds the kinds that the proposed Templates publish, and the typed objects among the files.
func (o *diffOptions) proposeTyped(ctx context.Context, config *rest.Config, publisher *diff.Publisher, files []*input.Object, proposals *diff.Proposals) (err error) {
	if publisher.User, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if err := publisher.Publish(ctx, proposals.Templates); err != nil {
		return err
	}
	typed, err := o.admitTyped(ctx, publisher, files)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(files, isCompared) {
		return errNothingToCompare
	}
	var errs []error
	for _, file := range typed {
		err := o.checkNamespace(file)
		if err == nil {
			err = file.Explain(publisher.Propose(ctx, file.Written, proposals))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// admitTyped returns the files whose kinds are published.
func (o *diffOptions) admitTyped(ctx context.Context, publisher *diff.Publisher, files []*input.Object) ([]*input.Object, error) {
	objects := slices.DeleteFunc(slices.Clone(files), func(file *input.Object) bool { return !mayBeTyped(file) })
	wanted := sets.Set[schema.GroupKind]{}
	for _, file := range objects {
		wanted.Insert(file.GroupVersionKind().GroupKind())
	}
	kinds, err := publisher.Find(ctx, wanted.UnsortedList())
	if apierrors.IsForbidden(err) {
		// Most such objects are not typed, and must not keep the rest from being compared.
		o.differ.Warn(err.Error())
	} else if err != nil {
		return nil, err
	}
	if err := input.Kinds(kinds).Recognize(objects...); err != nil {
		return nil, err
	}
	var typed []*input.Object
	unknown, isAlone := sets.Set[string]{}, !slices.ContainsFunc(files, isCompared)
	for _, file := range objects {
		kind := file.GroupVersionKind().GroupKind()
		if file.Typed != nil {
			typed = append(typed, file)
		} else if sameGroup, sameName := input.Kinds(kinds).Resembling(kind); isAlone || len(sameGroup)+len(sameName) > 0 {
			// It may be meant as a typed object, which most custom objects are not.
			unknown.Insert(kind.String())
		}
	}
	if unknown.Len() > 0 {
		o.differ.Warn("found no Template that publishes " + messages.List(sets.List(unknown), ", "))
	}
	namespace, err := o.cluster.namespace()
	if err != nil {
		return nil, err
	}
	return input.Admit(ctx, typed, namespace)
}
