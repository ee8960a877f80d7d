roam_tests(sim)
