package v1alpha1

import (
	"maps"
	"slices"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// fitInstance cuts a status until it can be stored in the instance. The status must have conditions of its own.
func fitInstance(instance *v1alpha1.TemplateInstance, next *v1alpha1.TemplateInstanceStatus) {
	status.Fit(next, min(status.Room(&instance.ObjectMeta, &instance.Spec), status.MaxStatus),
		func(excess int) {
			next.TemplateManifests = messages.Cut(next.TemplateManifests, max(len(next.TemplateManifests)-excess, status.ShortestMessage))
		},
		func(int) { next.MappedSecrets, next.MappedConfigMaps = nil, nil },
		func(excess int) {
			next.Message = messages.Cut(next.Message, status.ShortestMessage)
			status.CutMessages(&next.Conditions, status.ShortestMessage)(excess)
		},
	)
}

// fitFleet does the same for a ClusterTemplateInstance. It uses all the room there is, since a restarted manager
// deploys again to the namespaces that status has lost.
func fitFleet(instance *v1alpha1.ClusterTemplateInstance, next *v1alpha1.ClusterTemplateInstanceStatus) {
	status.Fit(next, status.Room(&instance.ObjectMeta, &instance.Spec),
		func(int) { next.MappedSecrets, next.MappedConfigMaps = nil, nil },
		status.CutMessages(&next.Conditions, status.ShortMessage),
		func(int) { next.Receipts = nil },
		func(excess int) {
			for _, name := range slices.Backward(slices.Sorted(maps.Keys(next.DeployedNamespaces))) {
				if excess > 0 {
					excess -= len(name) + len(`"":{"status":""},`) + len(next.DeployedNamespaces[name].Status)
					delete(next.DeployedNamespaces, name)
				}
			}
		},
		status.CutMessages(&next.Conditions, status.ShortestMessage),
	)
}
