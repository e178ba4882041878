package templates

import (
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Spaced stretches the pause between two passes that each read a whole fleet. Work on a larger fleet lasts
// longer, so passes at a fixed rate would cost the square of its size.
func Spaced(pause time.Duration, fleetSize int) time.Duration {
	return pause * time.Duration(max(1, fleetSize/1000))
}

// FleetSize is the number of instances that a Template's status reports.
func FleetSize(status *v2alpha1.TemplateStatus) int {
	if status.Instances == nil {
		return 0
	}
	return int(status.Instances.Total)
}
