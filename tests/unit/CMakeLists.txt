roam_tests(unit)
