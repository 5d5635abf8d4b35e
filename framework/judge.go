package framework

import "github.com/relapse/relapse/artifacts/runs"

// Judge reads the results at or below a directory, and judges their evidence again. It needs no Docker.
func Judge(dir string) ([]Result, error) {
	dirs, err := runs.Find(dir)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, dir := range dirs {
		run, err := runs.Open(dir, nil)
		if err != nil {
			return nil, err
		}
		results = append(results, run.Result)
	}
	return results, nil
}
