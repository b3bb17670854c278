"""Mini-apps that compute for real, and skeletons of them at any rank count."""
