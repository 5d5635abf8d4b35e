package input

import (
	"fmt"
	"os"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

var archiveName = regexp.MustCompile(`\.(tar|tar\.gz|tgz)$`)

// Images tells the archives of a plan from its names.
func Images(plan scenario.Plan) (images []clusters.Image, err error) {
	for _, given := range plan.Cluster.Images {
		path := locate(plan, given)
		info, err := os.Stat(path)
		switch {
		case err == nil && info.Mode().IsRegular():
			images = append(images, clusters.Image{Archive: path})
		case archiveName.MatchString(given):
			return nil, fmt.Errorf("there is no file %s: docker save or crane pull writes one", path)
		default:
			if _, err := name.NewTag(given); err != nil || given[0] == '-' {
				return nil, fmt.Errorf("%s is no file, and no image's name and tag; for an image that pods name by its digest, give an OCI archive", scenario.Quote(given))
			}
			images = append(images, clusters.Image{Name: given})
		}
	}
	return images, nil
}
