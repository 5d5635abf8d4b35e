package scenario_test

import _ "github.com/relapse/relapse/internal/steps" // The scenarios of these tests take real steps.
