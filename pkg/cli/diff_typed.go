package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/pkg/cli/internal/diff"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// mayBeTyped reports whether only the cluster can tell if a Template publishes an object's kind.
func mayBeTyped(file *input.Object) bool {
	group := file.GroupVersionKind().Group
	return !file.Ours() && strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// proposeTyped adds the kinds that the proposed Templates publish, and the typed objects among the files.
func (o *diffOptions) proposeTyped(ctx context.Context, config *rest.Config, publisher *diff.Publisher, files []*input.Object, proposals *diff.Proposals) (err error) {
	if publisher.User, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if err := publisher.Publish(ctx, proposals.Templates); err != nil {
		return err
	}
	typed, err := o.admitTyped(ctx, publisher, slices.DeleteFunc(slices.Clone(files), func(file *input.Object) bool { return !mayBeTyped(file) }))
	if err != nil {
		return err
	}
	var errs []error
	for _, file := range typed {
		err := o.checkNamespace(file)
		if err == nil {
			err = file.Explain(publisher.Propose(ctx, file.Written, proposals))
		}
		errs = append(errs, err)
	}
	if len(typed)+len(proposals.Templates)+len(proposals.Instances)+len(proposals.Sets) == 0 {
		return errNothingToCompare
	}
	return errors.Join(errs...)
}

// admitTyped returns those of some objects whose kinds are published, and warns of the others.
func (o *diffOptions) admitTyped(ctx context.Context, publisher *diff.Publisher, objects []*input.Object) ([]*input.Object, error) {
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
	unknown := sets.Set[string]{}
	for _, file := range objects {
		if file.Typed != nil {
			typed = append(typed, file)
		} else {
			unknown.Insert(file.GroupVersionKind().GroupKind().String())
		}
	}
	if unknown.Len() > 0 {
		o.differ.Warn(fmt.Sprintf("found no Template that publishes %s; passing over %s",
			messages.List(sets.List(unknown), ", "), messages.Count(len(objects)-len(typed), "other object")))
	}
	namespace, err := o.cluster.namespace()
	if err != nil {
		return nil, err
	}
	return input.Admit(ctx, typed, namespace)
}
