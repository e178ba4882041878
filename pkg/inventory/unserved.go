package inventory

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// checkKindIsGone is for a kind that the server does not serve. It returns an error if the kind's CRD is still
// there, since then so are the objects, with our marks on them.
func (s *Store) checkKindIsGone(kind schema.GroupKind) error {
	name, err := s.findCRD(kind)
	if err != nil || name == "" {
		return err
	}
	return fmt.Errorf("CustomResourceDefinition %s serves no version, so its objects cannot be reached; "+
		"have a cluster admin set served: true on one of its versions", name)
}

// unlessUnserved replaces a NotFound that is about a whole kind, and so does not prove that one object is gone. The
// server gives that answer before discovery and the watches know better, and does not word it as a Status.
func (s *Store) unlessUnserved(kind schema.GroupKind, err error) error {
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		if unserved := s.checkKindIsGone(kind); unserved != nil {
			return unserved
		}
	}
	return err
}
