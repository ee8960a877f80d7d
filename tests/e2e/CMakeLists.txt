roam_tests(e2e)
