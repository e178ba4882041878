package e2e

import (
	"errors"
	"strings"
	"testing"
)

func TestFailingDiscoveryPrunesNothing(t *testing.T) {
	isolated(t, func(ns *namespace) {
		ns.installWidgets()
		ns.publishChart(revert, ns.servedChart(chartFiles{"templates/web.yaml": configMaps("web") +
			`{{ if .Capabilities.APIVersions.Has "$NS.example.com/v1/Widget" }}` + "\n" + configMaps("monitor") + "{{ end }}"}))
		app := ns.instantiate("app", "")
		app.ready()
		monitor := ns.configMap("monitor")
		monitor.await(".data.key", "rendered")

		// The group is handed to an aggregated server that does not exist.
		service := ns.expand("v1." + widgetGroup)
		ns.kubectl("label", "apiservice", service, "kube-aggregator.kubernetes.io/automanaged-")
		ns.kubectl("patch", "apiservice", service, "--type=merge", "-p",
			`{"spec":{"service":{"namespace":"default","name":"absent"},"insecureSkipTLSVerify":true}}`)
		eventually(ns.t, func() error {
			if !strings.Contains(ns.kubectl("get", "apiservice", service), "ServiceNotFound") {
				return errors.New("the group still answers")
			}
			return nil
		})
		// A kind that is not served has the manager ask the server again.
		probe := ns.sibling("probe")
		probe.publish(revert, "apiVersion: $NS.example.com/v1\nkind: Gadget\nmetadata: {name: probe}")
		probe.apply(manifest("TemplateInstance", "name: probe", "spec: {templateRef: {name: app}}"))
		probe.instance("probe").reaches("Applied=False/ApplyFailed", "its API is unavailable")

		for _, restart := range []bool{false, true} {
			if restart {
				ns.crashManager()
				ns.startManager()
			}
			ns.configMap("web").patch("data: {key: drifted}")
			ns.configMap("web").await(".data.key", "rendered")
			ns.settle()
			monitor.assertAlive()
		}
	})
}
