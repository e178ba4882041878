package framework

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServeWidgets switches the one version of the kind Widget on or off, and waits until the server has followed.
func (ns *Namespace) ServeWidgets(served bool) {
	ns.T.Helper()
	ns.Object("CustomResourceDefinition", WidgetCRD).JSONPatch(fmt.Sprintf("[{op: replace, path: /spec/versions/0/served, value: %t}]", served))
	Eventually(ns.T, func() error {
		err := Cluster.Client.Create(ns.T.Context(), ns.Object("Widget", "probe").Stub(), client.DryRunAll)
		switch {
		case served:
			return err
		case apierrors.IsNotFound(err):
			return nil
		}
		return errors.Join(errors.New("the kind Widget is still served"), err)
	})
}
