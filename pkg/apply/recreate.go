package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/inventory"
)

// AnnotationRecreate lets an object that renders it as "true" be deleted and created again when the
// server refuses to change an immutable field.
const AnnotationRecreate = inventory.Prefix + "recreate"

var (
	// The API server has no code for this error, only these wordings.
	immutableWording = regexp.MustCompile(`(?i)immutable|may not (be )?change|cannot (be )?change|can ?not be updated|` +
		`may not be (updated|modified)|updates to .* are forbidden`)
	// A create may fail for want of an address, port or quota that the object being replaced holds.
	inUseWording = regexp.MustCompile(`already (allocated|in use)|exceeded quota`)
	quoted       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// isImmutable reports whether the server's only complaints are about fields that cannot change. With
// any other complaint, the replacement would be refused as well.
func isImmutable(err error) bool {
	all := causes(err)
	return apierrors.IsInvalid(err) && len(all) > 0 && !slices.ContainsFunc(all, func(cause metav1.StatusCause) bool { return !isImmutableCause(cause) })
}

func isImmutableCause(cause metav1.StatusCause) bool {
	// Users' values are quoted, and must not pass for the server's words.
	return immutableWording.MatchString(quoted.ReplaceAllString(cause.Message, ""))
}

// mayRecreate returns nil if the template allows it, and otherwise the refusal with that advice.
func (a *Applier) mayRecreate(o *Object, refusal error) error {
	if !a.Inventory.Owns(o.live) {
		return fmt.Errorf("%w; that field is immutable, and the object is not this instance's to recreate: render the value that it has, or delete it", refusal)
	}
	// Without another writer, the difference is from a write of ours whose answer was lost.
	if !o.Copy && o.action == repair && o.live.OtherWriters {
		return fmt.Errorf("%w; that field is immutable, and no object is deleted to repair it: delete it to have it created again", refusal)
	}
	if !o.Copy && o.body.GetAnnotations()[AnnotationRecreate] != "true" {
		return fmt.Errorf(`%w; that field is immutable: undo the change, or render the annotation %s: "true" to have the object deleted and created again`,
			refusal, AnnotationRecreate)
	}
	return nil
}

func (a *Applier) recreate(ctx context.Context, o *Object, refusal error) error {
	if err := a.mayRecreate(o, refusal); err != nil {
		return err
	}
	body, err := o.fitted(ctx, o.body)
	if err != nil {
		return err
	}
	// Admission sees a create differently from an update. Only a name clash shows that it would pass.
	_, err = a.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).
		Create(ctx, body, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) && !inUseWording.MatchString(err.Error()) {
		return fmt.Errorf("not recreated, since its replacement would be refused: %w", err)
	}
	if err := a.Inventory.Delete(ctx, o.item()); err != nil {
		return err
	}
	o.Previous, o.live, o.Recreated = o.live, nil, true
	return a.commit(ctx, o)
}
